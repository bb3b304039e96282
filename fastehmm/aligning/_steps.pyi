LETTERS: bytes
