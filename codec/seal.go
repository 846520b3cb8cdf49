package codec

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/bisectdb/bisectdb/plugin"
)

// SealBytes is how much longer [Seal] makes a payload.
const SealBytes = crc32.Size

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal appends a CRC-32C to a payload. It covers the key too, so that a value is valid only where
// it was written.
func Seal(key, payload []byte) []byte {
	return binary.LittleEndian.AppendUint32(payload, checksum(key, payload))
}

// Unseal checks a sealed value and returns the payload within it.
func Unseal(key, value []byte) ([]byte, error) {
	end := len(value) - SealBytes
	if end < 0 || binary.LittleEndian.Uint32(value[end:]) != checksum(key, value[:end]) {
		return nil, fmt.Errorf("%w: bad checksum under key %x", plugin.ErrCorrupt, key)
	}
	return value[:end], nil
}

func checksum(key, payload []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, payload)
}

func corrupt(what string, cause error) error {
	return fmt.Errorf("%w: undecodable %s: %v", plugin.ErrCorrupt, what, cause) //nolint:errorlint // a cause such as io.EOF must not show through
}
