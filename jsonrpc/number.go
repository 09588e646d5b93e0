// This file compares JSON numbers by value. It works on the digits, since a float64
// cannot tell large integers apart.

package jsonrpc

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// decimal is sign × 0.digits × 10^point.
type decimal struct {
	sign, point int
	digits      string
}

// parseDecimal fails for an exponent too large to be meant.
func parseDecimal(number string) (d decimal, ok bool) {
	unsigned, isNegative := strings.CutPrefix(number, "-")
	mantissa, power, hasPower := strings.Cut(strings.ToLower(unsigned), "e")
	if !hasPower {
		power = "0" // an error would be allocated for each plain number
	}
	exponent, err := strconv.ParseInt(power, 10, 24)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	d = decimal{min(len(padded), 1), int(exponent) - len(fraction) + len(padded), strings.TrimRight(padded, "0")}
	if isNegative {
		d.sign = -d.sign
	}
	return d, err == nil
}

// CanonicalNumber returns the one spelling that all equal numbers share.
func CanonicalNumber(number string) string {
	d, ok := parseDecimal(number)
	sign := "-"[:max(0, -d.sign)]
	switch shift := d.point - len(d.digits); {
	case !ok:
		return number
	case d.sign == 0:
		return "0"
	case shift > 20 || d.point < -20:
		return sign + d.digits + "e" + strconv.Itoa(shift)
	case shift >= 0:
		return sign + d.digits + strings.Repeat("0", shift)
	case d.point > 0:
		return sign + d.digits[:d.point] + "." + d.digits[d.point:]
	}
	return sign + "0." + strings.Repeat("0", -d.point) + d.digits
}

// AreOrdered reports whether these JSON values are all numbers, and none is over the next.
func AreOrdered(values ...string) bool {
	var all []decimal
	for _, value := range values {
		d, ok := parseDecimal(value)
		if !ok || !Value(value).isNumber() {
			return false
		}
		all = append(all, d)
	}
	return slices.IsSortedFunc(all, func(a, b decimal) int {
		return cmp.Or(cmp.Compare(a.sign, b.sign), a.sign*cmp.Or(cmp.Compare(a.point, b.point), strings.Compare(a.digits, b.digits)))
	})
}
