"""Tables of numbers in text: CSV and its relatives, and LVM."""
