package view

// Style colours text, or leaves it plain. Symbols and words always carry the meaning by themselves.
type Style struct{ Color bool }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks what matters least.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red marks what is removed or has failed.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks what is added or has succeeded.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks what changes or needs attention.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

// Cyan marks what is kept.
func (s Style) Cyan(text string) string { return s.paint("36", text) }
