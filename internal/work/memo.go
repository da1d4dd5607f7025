package work

import "sync"

// Memo computes a value once for each key. Its zero value is ready, and it is safe for concurrent use.
type Memo[K comparable, V any] struct{ values sync.Map }

// Get returns the key's value, and waits if another goroutine is computing it.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	value, known := m.values.Load(key)
	if !known {
		value, _ = m.values.LoadOrStore(key, sync.OnceValue(compute))
	}
	return value.(func() V)()
}

// Known returns the key's value if Get has been called for it.
func (m *Memo[K, V]) Known(key K) (value V, known bool) {
	if compute, known := m.values.Load(key); known {
		return compute.(func() V)(), true
	}
	return value, false
}

// Values yields those of all keys that Get has been called for, in no order.
func (m *Memo[K, V]) Values(yield func(V) bool) {
	m.values.Range(func(_, value any) bool { return yield(value.(func() V)()) })
}
