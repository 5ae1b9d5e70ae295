package history

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// segment is a piece of text that is compressed on its own. Any segments can be joined into one gzip member, so
// one of them can be replaced or left out while the others stay compressed.
type segment struct {
	deflated []byte // whole deflate blocks, of which none is marked as the last
	size     uint32 // of the text
	checksum uint32 // of the text
}

// deflaters saves setting up a compressor, which takes longer than compressing a small segment.
var deflaters = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.DefaultCompression) // only a wrong level is an error
	return writer
}}

func newSegment(pieces ...[]byte) segment {
	writer := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(writer)
	var s segment
	var out bytes.Buffer
	writer.Reset(&out)
	for _, piece := range pieces {
		_, _ = writer.Write(piece) // a buffer takes every write
		s.size += uint32(len(piece))
		s.checksum = crc32.Update(s.checksum, crc32.IEEETable, piece)
	}
	_ = writer.Flush()
	s.deflated = out.Bytes()
	return s
}

// The parts of a gzip member (RFC 1952) that never vary. The header announces an extra field, which holds the index.
const (
	gzipHeader = "\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff"
	indexID    = "KR"
	lastBlock  = "\x01\x00\x00\xff\xff"
)

// indexEntry says where a segment ends, and lets it be checked without being decompressed.
type indexEntry struct {
	DeflatedSize, DeflatedChecksum uint32
	Size, Checksum                 uint32
}

// joinSegments returns one gzip member that holds the segments' texts.
func joinSegments(segments ...segment) []byte {
	order := binary.LittleEndian
	var index []indexEntry
	var blocks [][]byte
	var size, checksum uint32
	for _, s := range segments {
		index = append(index, indexEntry{uint32(len(s.deflated)), crc32.ChecksumIEEE(s.deflated), s.size, s.checksum})
		blocks = append(blocks, s.deflated)
		size += s.size
		checksum = extendChecksum(checksum, s)
	}
	indexSize := uint16(binary.Size(index))
	header := order.AppendUint16([]byte(gzipHeader), indexSize+4)
	header = order.AppendUint16(append(header, indexID...), indexSize)
	header, _ = binary.Append(header, order, index) // entries have a fixed size
	trailer := order.AppendUint32(order.AppendUint32([]byte(lastBlock), checksum), size)
	return slices.Concat(slices.Concat([][]byte{header}, blocks, [][]byte{trailer})...)
}

// extendChecksum returns the CRC of a text followed by a segment's. A CRC is linear, so zeros can stand for the
// segment's text in working out what the earlier text contributes.
func extendChecksum(before uint32, s segment) uint32 {
	zeros := make([]byte, min(s.size, 8<<10))
	contribution := ^before // Update inverts the state on the way in and out
	for left := int(s.size); left > 0; left -= len(zeros) {
		contribution = crc32.Update(contribution, crc32.IEEETable, zeros[:min(left, len(zeros))])
	}
	return ^contribution ^ s.checksum
}

// splitSegments undoes joinSegments. It returns nil for any other data, and for data that is damaged.
func splitSegments(data []byte, count int) []segment {
	index := make([]indexEntry, count)
	start := len(gzipHeader) + 2 + len(indexID) + 2
	if !bytes.HasPrefix(data, []byte(gzipHeader)) || len(data) < start {
		return nil
	}
	indexSize, err := binary.Decode(data[start:], binary.LittleEndian, index)
	if err != nil {
		return nil
	}
	var segments []segment
	var size uint64
	rest := data[start+indexSize:]
	for _, entry := range index {
		size += uint64(entry.Size)
		if uint64(entry.DeflatedSize) > uint64(len(rest)) || size > maxRecordSize {
			return nil
		}
		segments = append(segments, segment{rest[:entry.DeflatedSize], entry.Size, entry.Checksum})
		rest = rest[entry.DeflatedSize:]
	}
	if !bytes.Equal(joinSegments(segments...), data) {
		return nil
	}
	return segments
}

// compressHard returns the smallest gzip member that we can make of text. It has no segments.
func compressHard(text []byte) []byte {
	var out bytes.Buffer
	// The level is a constant, and a buffer takes every write.
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestCompression)
	_, _ = writer.Write(text)
	_ = writer.Close()
	return out.Bytes()
}
