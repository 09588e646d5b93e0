package jsonrpc

import (
	"math/big"
	"testing"
)

func TestNumbersCompareAsFractionsDo(t *testing.T) {
	numbers := []string{
		"0", "-0", "0.0e5", "1", "1.0", "10E-1", "-1", "-1.5", "-15e-1", "0.05", "0.5", "9", "10", "1e21", "1e+30", "1e-30",
		"1000000000000000000000", "9007199254740992", "9007199254740993", "-1e30",
	}
	for _, a := range numbers {
		for _, b := range numbers {
			x, _ := new(big.Rat).SetString(a)
			y, _ := new(big.Rat).SetString(b)
			if order := x.Cmp(y); AreOrdered(a, b) != (order <= 0) || (CanonicalNumber(a) == CanonicalNumber(b)) != (order == 0) {
				t.Errorf("wrong about %s and %s", a, b)
			}
		}
	}
	for _, other := range []string{`"1"`, "true", "1e99999999999"} {
		if AreOrdered(other) {
			t.Errorf("%s is taken for a number", other)
		}
	}
}
