//! Values that are fixed although they look random.
