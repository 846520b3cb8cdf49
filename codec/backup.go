package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/bisectdb/bisectdb/plugin"
)

// A backup is a line that names the store's format, a frame for each key, and one with no key.
// A frame is, with uint32s little-endian:
//
//	uint32 key length, uint32 payload length, key, payload,
//	uint32 CRC-32C of the line and of every frame so far, less their CRCs
const (
	backupLine     = "bisectdb backup, format %d\n"
	mostFrameBytes = 2 * plugin.MaxRecordBytes
)

// A BackupWriter writes a backup.
type BackupWriter struct {
	out *bufio.Writer // which keeps its first error
	sum uint32
}

// NewBackupWriter starts a backup of a store that has the given format.
func NewBackupWriter(w io.Writer, format int) *BackupWriter {
	b := &BackupWriter{out: bufio.NewWriterSize(w, 1<<20)}
	b.write(fmt.Appendf(nil, backupLine, format))
	return b
}

func (b *BackupWriter) write(parts ...[]byte) {
	for _, part := range parts {
		b.sum = crc32.Update(b.sum, castagnoli, part)
		_, _ = b.out.Write(part)
	}
}

// Write adds a key, which must not be empty, and its payload.
func (b *BackupWriter) Write(key, payload []byte) error {
	le := binary.LittleEndian
	b.write(le.AppendUint32(le.AppendUint32(nil, uint32(len(key))), uint32(len(payload))), key, payload)
	_, err := b.out.Write(le.AppendUint32(nil, b.sum))
	return err
}

// Close ends the backup, which is not valid until then.
func (b *BackupWriter) Close() error {
	if err := b.Write(nil, nil); err != nil {
		return err
	}
	return b.out.Flush()
}

// A BackupReader reads a backup.
type BackupReader struct {
	in    *bufio.Reader
	sum   uint32
	frame bytes.Buffer
}

// NewBackupReader starts to read a backup, and returns the format of its store. It fails with
// [plugin.ErrFormat] if r holds something else.
func NewBackupReader(r io.Reader) (b *BackupReader, format int, err error) {
	b = &BackupReader{in: bufio.NewReader(r)}
	line, err := b.in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, 0, err
	}
	if _, err := fmt.Sscanf(string(line), backupLine, &format); err != nil {
		return nil, 0, fmt.Errorf("%w: this is not a bisectdb backup", plugin.ErrFormat)
	}
	b.sum = crc32.Checksum(line, castagnoli)
	return b, format, nil
}

// Read returns the next key and payload, which are valid until the next call. It returns [io.EOF]
// only at the end of an intact backup.
func (b *BackupReader) Read() (key, payload []byte, err error) {
	const headBytes = 8
	b.frame.Reset()
	if err := b.fill(headBytes); err != nil {
		return nil, nil, err
	}
	keyBytes := int64(binary.LittleEndian.Uint32(b.frame.Bytes()))
	size := keyBytes + int64(binary.LittleEndian.Uint32(b.frame.Bytes()[4:]))
	if size > mostFrameBytes {
		return nil, nil, damagedBackup("has an impossible length")
	}
	if err := b.fill(size + crc32.Size); err != nil {
		return nil, nil, err
	}
	frame, sum := b.frame.Bytes()[:headBytes+size], b.frame.Bytes()[headBytes+size:]
	if b.sum = crc32.Update(b.sum, castagnoli, frame); b.sum != binary.LittleEndian.Uint32(sum) {
		return nil, nil, damagedBackup("fails its checksum")
	}
	if keyBytes > 0 {
		return frame[headBytes:][:keyBytes], frame[headBytes+keyBytes:], nil
	}
	if _, err := b.in.ReadByte(); err != nil {
		return nil, nil, err
	}
	return nil, nil, damagedBackup("is followed by other data")
}

// fill allocates only for the bytes that really come.
func (b *BackupReader) fill(n int64) error {
	_, err := io.CopyN(&b.frame, b.in, n)
	if errors.Is(err, io.EOF) {
		return damagedBackup("is cut short")
	}
	return err
}

func damagedBackup(how string) error { return fmt.Errorf("%w: the backup %s", plugin.ErrCorrupt, how) }
