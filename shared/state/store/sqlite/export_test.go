package sqlite

import "database/sql"

// DB lets tests lock the file and cap its size.
func (s *Store) DB() *sql.DB { return s.db }
