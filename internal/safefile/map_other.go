//go:build !darwin

package safefile

const mapFlags = 0
