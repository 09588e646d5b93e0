// Package number compares JSON numbers by value.
package number

import (
	"strconv"
	"strings"
)

// Canonical returns the one spelling that all equal numbers share. It works on the
// digits, since a float64 cannot tell large integers apart.
func Canonical(number string) string {
	unsigned := strings.TrimPrefix(number, "-")
	mantissa, power, hasPower := strings.Cut(strings.ToLower(unsigned), "e")
	exponent, err := strconv.ParseInt(power, 10, 24)
	if hasPower && err != nil {
		return number
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	shift := int(exponent) - len(fraction) + len(padded) - len(digits) // the value is digits × 10^shift
	sign := number[:len(number)-len(unsigned)]
	switch point := len(digits) + shift; {
	case digits == "":
		return "0"
	case shift > 20 || point < -20:
		return sign + digits + "e" + strconv.Itoa(shift)
	case shift >= 0:
		return sign + digits + strings.Repeat("0", shift)
	case point > 0:
		return sign + digits[:point] + "." + digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", -point) + digits
	}
}
