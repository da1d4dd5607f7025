// Package rules has one file for each rule, and what several of them share.
package rules

import "linkonce/internal/run"

// All is every rule, each after those that supersede it.
var All = []*run.Rule{
	asyncContextOverrun,
	asyncSizeConflict,
	asyncRecordTarget,
	asyncDefaultArgument,
	missingSymbol,
	duplicateClass,
	categoryConflict,
	swiftLayoutMismatch,
	conformanceConflict,
	doubleInitialization,
	interposedSymbol,
	duplicateState,
	duplicateTypeinfo,
	dataSizeMismatch,
	dataValueMismatch,
	vtableMismatch,
	typeLayoutMismatch,
	declarationMismatch,
	definitionMismatch,
	isaMismatch,
	objectOverrun,
	shadowedSymbol,
	ignoredOverride,
}
