package control

// MarshalText lets JSON hold a paragraph as its text.
func (p Paragraph) MarshalText() ([]byte, error) { return p.Bytes(), nil }

// UnmarshalText reads what MarshalText wrote.
func (p *Paragraph) UnmarshalText(text []byte) (err error) {
	if *p = (Paragraph{}); len(text) > 0 {
		*p, err = ParseOne(text)
	}
	return err
}
