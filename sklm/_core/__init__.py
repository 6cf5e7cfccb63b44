"""What every model stands on: ids, ragged arrays, the lattice engine, threads and storage."""
