package token

// Estimate returns roughly what Count would, many times faster and without the
// tokenizer. Stored chunk boundaries depend on it, so its results never change.
func Estimate(text string) int { return estimate(text) }

// EstimateBytes is Estimate for text held as bytes.
func EstimateBytes(text []byte) int { return estimate(text) }

const (
	// pricesPerToken is the unit of the price table.
	pricesPerToken = 32
	// maxBytesPerToken puts a floor under long runs of one kind of byte.
	maxBytesPerToken = 8
)

// A token mostly begins where one kind of byte gives way to another, so each
// byte is priced by its kind and that of the byte before it.
func estimate[T string | []byte](text T) int {
	sum, before := 0, uint8(lineByte)
	for i := range len(text) {
		this := byteKinds[text[i]]
		sum += int(prices[before<<4|this])
		before = this
	}
	return max((sum+pricesPerToken/2)/pricesPerToken, (len(text)+maxBytesPerToken-1)/maxBytesPerToken)
}

const (
	lowerByte = iota
	upperByte
	digitByte
	blankByte
	lineByte
	signByte
	alphabetByte // opens a letter of Greek, Cyrillic, Arabic, Thai and the like
	wideByte     // opens a CJK character or a symbol
	emojiByte    // opens any four-byte character
	trailingByte // continues a character
)

var byteKinds = func() (kinds [256]uint8) {
	for b := range kinds {
		switch {
		case 'a' <= b && b <= 'z':
			kinds[b] = lowerByte
		case 'A' <= b && b <= 'Z':
			kinds[b] = upperByte
		case '0' <= b && b <= '9':
			kinds[b] = digitByte
		case b == ' ' || b == '\t':
			kinds[b] = blankByte
		case b == '\n' || b == '\r':
			kinds[b] = lineByte
		case b < 0x80:
			kinds[b] = signByte
		case b < 0xC0:
			kinds[b] = trailingByte
		case b <= 0xE0:
			kinds[b] = alphabetByte
		case b < 0xF0:
			kinds[b] = wideByte
		default:
			kinds[b] = emojiByte
		}
	}
	return kinds
}()

// prices is indexed by two kinds, four bits each.
var prices = func() (flat [256]uint8) {
	for before, row := range [...][]uint8{
		// Followed by: lower, upper, digit, blank, line, sign, alphabet, wide, emoji.
		lowerByte:    {1, 40, 34, 0, 32, 24, 20, 32, 56},
		upperByte:    {3, 12, 34, 0, 32, 24, 20, 32, 56},
		digitByte:    {38, 38, 8, 0, 32, 32, 32, 32, 56},
		blankByte:    {30, 30, 64, 1, 16, 32, 24, 32, 56},
		lineByte:     {32, 32, 32, 24, 2, 32, 32, 32, 56},
		signByte:     {18, 20, 32, 0, 2, 6, 32, 32, 56},
		trailingByte: {16, 32, 32, 0, 16, 28, 8, 26, 56},
	} {
		copy(flat[before<<4:], row)
	}
	return flat
}()
