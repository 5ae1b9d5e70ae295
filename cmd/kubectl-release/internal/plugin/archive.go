package plugin

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

const (
	maxUnpackedSize = 1 << 30
	maxEntries      = 100_000
)

// unpack writes an archive into dir, and returns the plugin's folder: dir, or the one below it that has a manifest.
func unpack(archive []byte, dir string) (string, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return "", fmt.Errorf("it is not a gzipped tar file: %w", err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := extractAll(tar.NewReader(unzipped), dir); err != nil {
		return "", fmt.Errorf("unpack the archive: %w", err)
	}
	entries, err := os.ReadDir(dir)
	folders := []string{dir}
	for _, entry := range entries {
		folders = append(folders, filepath.Join(dir, entry.Name()))
	}
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, manifestFile)); err == nil {
			return folder, nil
		}
	}
	return dir, err
}

func extractAll(archive *tar.Reader, dir string) error {
	var size int64
	for range maxEntries {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Size > maxUnpackedSize-size {
			return fmt.Errorf("it contains more than the limit of %d MiB", maxUnpackedSize>>20)
		}
		size += max(header.Size, 0)
		if err := extract(archive, header, dir); err != nil {
			return err
		}
	}
	return fmt.Errorf("it contains more than the limit of %d files", maxEntries)
}

// extract refuses links, as Helm does. Without links, a local name cannot point outside dir.
func extract(content io.Reader, header *tar.Header, dir string) error {
	path := filepath.Join(dir, header.Name)
	switch {
	case header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case !filepath.IsLocal(header.Name):
		return fmt.Errorf("the entry %q points outside the plugin", header.Name)
	case header.Typeflag == tar.TypeDir:
		return os.MkdirAll(path, 0o755)
	case header.Typeflag != tar.TypeReg:
		return fmt.Errorf("the entry %q is neither a file nor a folder", header.Name)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, header.FileInfo().Mode().Perm()&0o755|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}
