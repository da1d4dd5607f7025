package object

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
)

// Detach replaces every string and every slice of bytes in a result by a copy, since any may point into a file that
// is about to be unmapped. The result is a tree of pointers, slices, arrays, maps and structs, exported or not.
//
// It panics if the result's type has a part that it cannot see into: an interface, a function or a channel. It does
// so whatever the value, so the first test that returns such a result fails.
func Detach[T any](result *T) *T {
	checkDetachable(reflect.TypeFor[T](), reflect.TypeFor[T]().String(), map[reflect.Type]bool{})
	detach(reflect.ValueOf(result))
	return result
}

func checkDetachable(t reflect.Type, path string, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		panic(fmt.Sprintf("object.Detach cannot copy %s, of type %s", path, t))
	case reflect.Map:
		checkDetachable(t.Key(), path, seen)
		checkDetachable(t.Elem(), path, seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		checkDetachable(t.Elem(), path, seen)
	case reflect.Struct:
		for field := range t.Fields() {
			checkDetachable(field.Type, path+"."+field.Name, seen)
		}
	}
}

func detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		if v.Len() > 0 {
			v.SetString(strings.Clone(v.String()))
		}
	case kind == reflect.Pointer:
		detach(v.Elem())
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes(bytes.Clone(v.Bytes()))
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case kind == reflect.Map && !v.IsNil():
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(detached(key), detached(value))
		}
		v.Set(copied)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			field := v.Field(i)
			if !field.CanSet() { // going by its address lets an unexported field be set
				field = reflect.NewAt(field.Type(), field.Addr().UnsafePointer())
			}
			detach(field)
		}
	}
}

// detached is detach for a value that cannot be changed where it is.
func detached(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	detach(copied)
	return copied
}
