package engine

import "text/template"

func addShortcuts(functions template.FuncMap) {}
