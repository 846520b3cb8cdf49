package adapter

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"strconv"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// An Option changes how [Open] or [Attach] works.
type Option func(*options)

type options struct {
	readOnly, inMemory, mustExist bool
	log                           *slog.Logger
}

func newOptions(opts []Option) options {
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	o.log = cmp.Or(o.log, slog.New(slog.DiscardHandler))
	return o
}

// ReadOnly opens an existing store for reading: writes fail with [plugin.ErrReadOnly]. Several
// processes may read a store at once, but none while another has it open for writing. A store that
// was not closed is recovered first, which needs permission to write its files.
func ReadOnly() Option { return func(o *options) { o.readOnly, o.mustExist = true, true } }

// MustExist makes opening fail with [plugin.ErrNotFound] where it would otherwise create a store.
func MustExist() Option { return func(o *options) { o.mustExist = true } }

// InMemory makes a store that touches no files and is gone when it is closed. The directory must be
// "". Badger limits each of its records to just under 1 MiB.
func InMemory() Option { return func(o *options) { o.inMemory = true } }

// WithLogger receives Badger's warnings, and failures of upkeep that no call is waiting for. Such
// upkeep is tried again, and searches stay exact meanwhile. By default nothing is logged.
func WithLogger(log *slog.Logger) Option { return func(o *options) { o.log = log } }

// A CollectionOption gives a setting to a new collection. For an existing one, it must agree with
// what is stored.
type CollectionOption func(*settings)

// settings are nil where no option has set them.
type settings struct {
	mustExist           bool
	metric              *plugin.Metric
	rowWidth, dimension *int
}

// Row widths. Each entry of a row takes about 11 bytes on disk, and makes writes dearer.
const (
	DefaultRowWidth = 16
	MaxRowWidth     = 256
	// AllRows keeps the distance between every two records, and searches by looking them up. That
	// takes 2n² bytes on disk and 4n² in memory, and is usually slower than the default.
	AllRows = math.MaxInt32
)

// MaxAllRowsRecords is the most records that a collection of width [AllRows] holds. A write that
// would pass it fails with [plugin.ErrSettings].
const MaxAllRowsRecords = 20_000

// FormatRowWidth returns a row width as people read it: the number, or "all" for [AllRows].
func FormatRowWidth(width int) string {
	if width == AllRows {
		return "all"
	}
	return strconv.Itoa(width)
}

// WithMetric sets the metric. The default is [plugin.L2].
func WithMetric(metric plugin.Metric) CollectionOption {
	return func(s *settings) { s.metric = &metric }
}

// WithRowWidth sets how many of its nearest neighbours each record's distance row keeps, from 1 to
// [MaxRowWidth], or [AllRows]. It never changes an answer.
func WithRowWidth(width int) CollectionOption { return func(s *settings) { s.rowWidth = &width } }

// WithDimension fixes the length of the vectors. By default the first record does.
func WithDimension(dimension int) CollectionOption {
	return func(s *settings) { s.dimension = &dimension }
}

// manifest returns the manifest of a new collection with these settings.
func (s settings) manifest() (codec.Manifest, error) {
	m := codec.Manifest{
		Metric: *cmp.Or(s.metric, new(plugin.L2)), RowWidth: *cmp.Or(s.rowWidth, new(DefaultRowWidth)),
		Dimension: *cmp.Or(s.dimension, new(0)), NextKey: firstKey, Watermark: firstKey,
	}
	switch {
	case m.RowWidth < 1 || m.RowWidth > MaxRowWidth && m.RowWidth != AllRows:
		return m, fmt.Errorf("%w: row width %d is not from 1 to %d, or all", plugin.ErrSettings, m.RowWidth, MaxRowWidth)
	case s.dimension != nil && (m.Dimension < 1 || m.Dimension > plugin.MaxDimension):
		return m, fmt.Errorf("%w: dimension %d is not from 1 to %d", plugin.ErrSettings, m.Dimension, plugin.MaxDimension)
	}
	return m, bisect.CheckMetric(m.Metric)
}

// agreeWith reports how the settings differ from a stored collection's, if they do.
func (s settings) agreeWith(m codec.Manifest) error {
	switch {
	case s.metric != nil && *s.metric != m.Metric:
		return fmt.Errorf("%w: its metric is %s, not %s", plugin.ErrSettings, m.Metric, *s.metric)
	case s.rowWidth != nil && *s.rowWidth != m.RowWidth:
		return fmt.Errorf("%w: its row width is %s, not %s", plugin.ErrSettings, FormatRowWidth(m.RowWidth), FormatRowWidth(*s.rowWidth))
	case s.dimension != nil && m.Dimension != 0 && *s.dimension != m.Dimension:
		return fmt.Errorf("%w: %w: its vectors have %d numbers, not %d", plugin.ErrSettings, plugin.ErrDimension, m.Dimension, *s.dimension)
	}
	return nil
}
