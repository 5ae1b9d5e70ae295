package engine

import "sync"

// Cache parses each file once, for programs that have most of their files in common. It is safe for concurrent use.
type Cache struct {
	files sync.Map // fileID -> func() (parsedFile, error)
}

// fileID knows a text by its address, since a chart's files never change and hashing them all would cost more than
// a small render.
type fileID struct {
	name  string
	start *byte
	size  int
}

func idOf(source Source) fileID {
	if len(source.Text) == 0 {
		return fileID{name: source.Name}
	}
	return fileID{source.Name, &source.Text[0], len(source.Text)}
}

// NewCache returns a cache that holds the files of a program.
func NewCache(p *Program) *Cache {
	c := new(Cache)
	for _, file := range p.files {
		c.files.Store(idOf(file.Source), func() (parsedFile, error) { return file, nil })
	}
	return c
}

// Parse is the function Parse, for the files that the cache lacks.
func (c *Cache) Parse(sources []Source) (*Program, error) {
	program := &Program{files: make([]parsedFile, 0, len(sources))}
	for _, source := range inRunOrder(sources) {
		parser, known := c.files.Load(idOf(source))
		if !known {
			parse := sync.OnceValues(func() (parsedFile, error) { return parseText(source.Name, string(source.Text)) })
			parser, _ = c.files.LoadOrStore(idOf(source), parse)
		}
		file, err := parser.(func() (parsedFile, error))()
		if err != nil {
			return nil, err
		}
		file.Source = source
		program.files = append(program.files, file)
	}
	return program, nil
}
