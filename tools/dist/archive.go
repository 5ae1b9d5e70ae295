package dist

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"time"

	"github.com/klauspost/compress/gzip"
)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// fixedTime dates every file, so that the same files give the same archive.
func fixedTime() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) }

func tarOf(files []file) ([]byte, error) {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	writer := tar.NewWriter(zipper)
	var err error
	for _, f := range files {
		err = errors.Join(err, writer.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: fixedTime()}))
		_, writeErr := writer.Write(f.data)
		err = errors.Join(err, writeErr)
	}
	err = errors.Join(err, writer.Close(), zipper.Close())
	return out.Bytes(), err
}

func zipOf(files []file) ([]byte, error) {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: fixedTime()}
		header.SetMode(f.mode)
		entry, err := writer.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}
