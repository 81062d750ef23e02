"""Excel workbooks: .xlsx is read and written as a stream, and .xls is read."""
