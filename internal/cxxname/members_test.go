package cxxname

import "testing"

func TestTheClassOfAConstructor(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN4TurnC1Ev": "Turn", "_ZN2ns3BoxIiEC2IlEET_": "ns::Box<int>", "_ZN4TurnC2B3tagEv.part.0": "Turn",
		"_ZN4TurnCI14BaseEi": "Turn", "_ZN4Turn4takeEv": "", "_ZN4Turn3C1EEv": "", "clear": "",
	} {
		if got := Parse(symbol).Class(); got != want || IsConstructor(symbol) != (want != "") {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}

func TestOnlyOneDestructorDeletes(t *testing.T) {
	for symbol, want := range map[string]bool{
		"_ZN4TurnD0Ev": true, "_ZN4TurnD1Ev": false, "_ZN4Turn4keD0Ev": false, "_ZThn8_N4TurnD0Ev": false,
	} {
		if IsDeleting(symbol) != want {
			t.Errorf("%s: want %v", symbol, want)
		}
	}
}

func TestClassNames(t *testing.T) {
	for text, want := range map[string]bool{
		"4Turn": true, "N2ns3BoxIiEE": true, "*N12_GLOBAL__N_11AE": true, "St9exception": true,
		"": false, "i": false, "Not a class": false, "404 found": false,
	} {
		if IsClassName(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
