"""A thin, strict layer over adbutils."""
