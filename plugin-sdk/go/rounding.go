package toolbay

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

const (
	// Every type of float holds a number that has this many digits or fewer, and no exponent.
	alwaysHeldDigits = 7
	// It takes this many digits to name any float32, so a decimal of this length may be rounded to one as usual.
	float32Digits         = 9
	smallestNormalFloat32 = 0x1p-126
	maxDigits             = 100
	otherwise             = "or a string if the tool takes one"
)

// hasLongNumber says whether the JSON has a number that a float might round. It passes over strings
// quickly, but for one that holds only a number, which a field with the option "string" takes.
func hasLongNumber(text []byte) bool {
	digits := 0
	for len(text) > 0 {
		char := text[0]
		text = text[1:]
		switch {
		case char == '"':
			end := endOfString(text)
			if len(bytes.TrimLeft(text[:end], "0123456789.eE+-")) == 0 && hasLongNumber(text[:end]) {
				return true
			}
			text = text[min(end+1, len(text)):]
		case char >= '0' && char <= '9':
			digits++
		case digits == 0 || char == '.':
		case char == 'e' || char == 'E':
			return true
		default:
			digits = 0
		}
		if digits > alwaysHeldDigits {
			return true
		}
	}
	return false
}

// endOfString finds the closing quote, given the text after the opening one.
func endOfString(text []byte) int {
	for end := 0; ; end++ {
		length := bytes.IndexByte(text[end:], '"')
		if length < 0 {
			return len(text)
		}
		end += length
		backslashes := end - len(bytes.TrimRight(text[:end], `\`))
		if backslashes%2 == 0 {
			return end
		}
	}
}

// decimal is a number's size, whichever way it is written.
type decimal struct {
	// digits has no zero at either end.
	digits string
	// exponent is the power of ten of the last digit.
	exponent int64
}

func decimalOf(literal string) decimal {
	mantissa, power, _ := strings.Cut(strings.ToLower(literal), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	significant := strings.TrimLeft(whole+fraction, "-0")
	digits := strings.TrimRight(significant, "0")
	if digits == "" {
		return decimal{}
	}
	exponent, _ := strconv.ParseInt(power, 10, 32) // It is 0 if there is none, and the nearest if it is out of range.
	return decimal{digits, exponent + int64(len(significant)-len(digits)-len(fraction))}
}

// checkFloat fails unless a float of this many bits holds the number as it was written.
func checkFloat(literal string, bits int) error {
	nearest, err := strconv.ParseFloat(literal, bits)
	if err != nil {
		return fmt.Errorf("%s is too large; send a smaller number, %s", excerpt(literal), otherwise)
	}
	written, shortest := decimalOf(literal), strconv.FormatFloat(nearest, 'g', -1, bits)
	if decimalOf(shortest) == written {
		return nil
	}
	// A whole number may be an identifier, so only a decimal has these other ways to pass.
	if length := len(written.digits); strings.ContainsAny(literal, ".eE") && length <= maxDigits {
		// 16777217.0 is a whole number too, however it is written.
		isShortDecimal := written.exponent < 0 && length <= float32Digits
		if bits == 32 && isShortDecimal && max(nearest, -nearest) >= smallestNormalFloat32 {
			return nil
		}
		if decimalOf(strconv.FormatFloat(nearest, 'e', length-1, 64)) == written {
			return nil
		}
	}
	return fmt.Errorf("%s would be rounded to %s; send that number, %s", excerpt(literal), shortest, otherwise)
}
