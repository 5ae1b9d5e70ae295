package chart

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// readArchive returns the files of an archive, and shows each to onFile as soon as it is unpacked.
func readArchive(r io.Reader, b *budget, onFile func(File)) ([]File, error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("not a chart archive (a gzipped tar file): %w", err)
	}
	// Headers count towards the size too, and the tar reader silently expands long runs of them.
	stream := &io.LimitedReader{R: unzipped, N: 2 * maxChartSize}
	archive := tar.NewReader(stream)
	var files []File
	for {
		header, err := archive.Next()
		switch {
		case stream.N == 0:
			return nil, errTooLarge
		case errors.Is(err, io.EOF):
			// The checksum comes last. Bytes that are not gzip may follow it, as tar programs pad their output.
			if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
				return nil, damaged(err)
			}
			return files, nil
		case err != nil:
			return nil, damaged(err)
		case header.FileInfo().IsDir() || header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		name, err := entryName(header)
		if err != nil {
			return nil, err
		}
		if err := b.spend(name, header.Size); err != nil {
			return nil, err
		}
		data := make([]byte, max(header.Size, 0))
		if _, err := io.ReadFull(archive, data); err != nil {
			return nil, damaged(err)
		}
		files = append(files, File{name, withoutBOM(data)})
		onFile(files[len(files)-1])
	}
}

func damaged(err error) error {
	return fmt.Errorf("the archive is damaged or incomplete (%w): fetch or package it again", err)
}

// entryName returns an entry's path inside the chart: without the archive's one top folder.
func entryName(header *tar.Header) (string, error) {
	_, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/")
	if name = path.Clean(name); name == "." {
		return "", fmt.Errorf("%q is at the top of the archive, where only the chart's folder belongs", header.Name)
	}
	if leavesChart(name) {
		return "", fmt.Errorf("the archive's entry %q points outside the chart", header.Name)
	}
	target := strings.ReplaceAll(header.Linkname, `\`, "/")
	outside := path.IsAbs(target) || hasDrive(target)
	switch header.Typeflag {
	case tar.TypeSymlink:
		outside = outside || leavesChart(path.Join(path.Dir(name), target))
	case tar.TypeLink:
		_, inChart, _ := strings.Cut(target, "/")
		outside = outside || leavesChart(path.Clean(target)) || leavesChart(path.Clean(inChart))
	}
	if outside {
		return "", fmt.Errorf("the archive's link %q points outside the chart", header.Name)
	}
	return name, nil
}

func leavesChart(clean string) bool {
	return path.IsAbs(clean) || strings.HasPrefix(clean, "..") || hasDrive(clean)
}

func hasDrive(name string) bool { return len(name) > 2 && name[1:3] == ":/" }
