// Package flatfile reads vector files as people saved them, and writes them out again.
//
// [Open] works out a file's format and its [Mapping]; [Reader.Records] then streams it.
// [WriteFile] and [Write] go the other way.
//
// # Formats
//
//	csv      A table with commas, tabs, semicolons, bars or spaces. Coordinates in columns, or a
//	         vector in one cell as JSON, numpy, PyTorch or Postgres prints it.
//	jsonl    A record or a bare vector on each line.
//	json     An array of either, or an embeddings response of OpenAI, Cohere, Gemini or Ollama.
//	npy      One or two axes of floats or integers, in any byte order, C or Fortran order.
//	fvecs    TEXMEX rows; bvecs likewise. Known only by the file's name or Options.Format.
//	vec      word2vec, fastText and GloVe text. The word is the ID.
//	parquet  Vectors as lists of any kind of number, or coordinates in columns.
//	chromem  A chromem-go directory or unencrypted export.
//
// Text is UTF-8, or UTF-16 with a byte-order mark. All but Parquet and Fortran-order arrays may
// be gzipped or come from a stream. Coordinates are rounded to the nearest float32.
//
// # Columns
//
// Tables, JSON and Parquet are mapped alike, from their first 1,000 rows or fewer: by [Options],
// then by name in any letter case, then by shape where there is just one candidate.
//
//	role      names                                    shape
//	ID        id, _id, uuid, pk                        short texts, or keys like doc_id, that all differ
//	vector    vector, embedding, values, features, …   lists of numbers; failing that, the numeric columns
//	text      text, content, page_content, document, … texts of three words or more
//	metadata  the members of metadata, meta, payload   every other column
//
// Columns named like id, user_id, index, label, class or target are not coordinates, and a data
// frame's row numbers are dropped. Numbered columns are taken in the order of their numbers. Where
// a wrong guess would change distances, Open fails with [ErrAmbiguous] and names the option that
// settles it. IDs are kept as written. In a table, metadata that is a number, true or false gets
// that type, and an empty cell is left out.
//
// # Writing
//
// JSON Lines, CSV and Parquet have the columns id, vector, text and metadata, and read back as
// the same records, bit for bit. CSV and Parquet hold the metadata as JSON text. In CSV, an ID or
// a text that a spreadsheet would run gets an apostrophe in front, which reading removes. A .npy
// file holds only vectors, with their IDs at [IDsPath].
//
// # Limits
//
// A row of text may have 128 MB (a table's first, 16 MB) and 262,144 cells, a vector 65,536
// numbers, and metadata 32 levels.
//
// Memory does not grow with the number of rows, except that a chromem-go export is one
// value and is decoded whole, and a chromem-go directory's file names are held. A JSON object
// over 32 MB is streamed, and may hold no list but its records.
package flatfile
