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
	want := []string{
		"11 12 14 #if A", "12 13 13 #ifdef B", "11 16 17 #if A ... #elif C && D", "11 19 18 #if A ... #elif C && D",
		"20 21 21 #ifndef OPEN",
	}
	var got []string
	for _, arm := range Arms(strings.Split(text, "\n"), 10) {
		got = append(got, fmt.Sprint(arm.Opens, arm.First, arm.Last, arm.Condition))
	}
	if !slices.Equal(got, want) {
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
		{"return LIMIT;", "", fmt.Sprintf("[{LIMIT 0 LIMIT %d}]", Overridable)},
		{"f(UNIQUE);", "", "[{__COUNTER__ 3 UNIQUE 1}]"},
		{"f();", "#if MODERN", "[{__cplusplus 2 #if MODERN 1}]"},
		{"f();", "#ifdef __AVX__", "[{__AVX__ 0 #ifdef __AVX__ 0}]"},
		{"f();", "#if __clang__", "[{__clang__ 4 #if __clang__ 0}]"},
		{"f();", "#if HAS(address_sanitizer)", "[{HAS 0 #if HAS(address_sanitizer) 0} " +
			"{address_sanitizer 1 #if HAS(address_sanitizer) 0}]"},
		{"f();", "#if HAS(sanitizer_api)", "[{HAS 0 #if HAS(sanitizer_api) 0}]"},
		{`FIXED + LOOP + "LIMIT"; // CHECK`, "", "[]"},
	} {
		if got := fmt.Sprint(scope.Trace(c.code, []*Condition{{written: c.condition}})); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.condition, c.code, got, c.want)
		}
	}
	if got := scope.Undefined("FIXED + N + NULL + SCALE"); got != "SCALE" {
		t.Errorf("undefined: %s", got)
	}
}

func TestASwitchIsFoundHoweverLongTheChainsAre(t *testing.T) {
	text := "#if FIRST_PLATFORM\n"
	for i := range 300 {
		text += fmt.Sprintf("#elif PLATFORM_%d\n", i)
	}
	text += "#define STEP0 1\n#endif\n"
	for i := range 40 {
		text += fmt.Sprintf("#define STEP%d STEP%d\n", i+1, i)
	}
	testutil.Enter(t).Write("long.h", text)
	switches := new(Reader).ScopeOf(Text{new(source.Texts).Find(".", "long.h", "")}).Trace("STEP40", nil)
	if len(switches) != 301 || switches[300] != (Switch{"PLATFORM_299", Option, "STEP40", 41}) {
		t.Errorf("got %d switches: %.200v", len(switches), switches)
	}
}
