package ctext

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/source"
	"linkonce/internal/testutil"
)

func TestArms(t *testing.T) {
	text := "#endif\n#if A // why\n  # ifdef B\nx\n  # endif\n#elif C \\\n && D\ny\n#else\n#endif\n#ifndef OPEN\nz"
	want := []Arm{
		{11, 12, 14, "#if A"}, {12, 13, 13, "#ifdef B"}, {11, 16, 17, "#if A ... #elif C && D"},
		{11, 19, 18, "#if A ... #elif C && D"}, {20, 21, 21, "#ifndef OPEN"},
	}
	if got := Arms(strings.Split(text, "\n"), 10); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestTrace(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("include/lib/config.h", `#ifndef LIB_CONFIG_H
#define LIB_CONFIG_H
#include "lib/api.h"
#if defined(CAREFUL) && HAS_BUILTIN(trap)
#define CHECK(x) fail(#x)
#else
#define CHECK(x)
#endif
#define HAS_BUILTIN(x) __has_builtin(x)
#ifndef LIMIT
#define LIMIT 16
#endif
#if __cplusplus >= 202002L
#define MODERN 1
#endif
#define FIXED 3
#define LOOP LOOP
#define UNIQUE __COUNTER__
#endif
`)
	s.Write("include/lib/api.h", "#pragma once\n#include <lib/config.h>\n#define REQUIRE(x) CHECK(x)\n")
	texts := new(source.Texts)
	scope := new(Reader).ScopeOf(Text{texts.Find(".", "include/lib/api.h", "")})
	for _, c := range []struct{ code, condition, want string }{
		{"REQUIRE(n);", "", "[{CAREFUL 0 REQUIRE 2}]"},
		{"return LIMIT;", "", "[{LIMIT 0 LIMIT 8}]"},
		{"f(UNIQUE);", "", "[{__COUNTER__ 3 UNIQUE 1}]"},
		{"f();", "#if MODERN", "[{__cplusplus 2 #if MODERN 1}]"},
		{"f();", "#ifdef __AVX__", "[{__AVX__ 0 #ifdef __AVX__ 0}]"},
		{"f();", "#if __clang__", "[{__clang__ 4 #if __clang__ 0}]"},
		{"f();", "#if HAS(address_sanitizer)", "[{HAS 0 #if HAS(address_sanitizer) 0} " +
			"{address_sanitizer 1 #if HAS(address_sanitizer) 0}]"},
		{"f();", "#if HAS(sanitizer_api)", "[{HAS 0 #if HAS(sanitizer_api) 0}]"},
		{`FIXED + LOOP + "LIMIT"; // CHECK`, "", "[]"},
	} {
		if got := fmt.Sprint(scope.Trace(c.code, []string{c.condition})); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.condition, c.code, got, c.want)
		}
	}
	if got := scope.Undefined("FIXED + N + NULL + SCALE"); got != "SCALE" {
		t.Errorf("undefined: %s", got)
	}
}
