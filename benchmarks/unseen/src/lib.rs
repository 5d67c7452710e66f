//! More published crates, each at a version with a known bug that needs a structured input.

pub use cab;
pub use elf;
pub use gif;
pub use image_webp;
pub use jpeg_decoder;
pub use mailparse;
pub use png;
pub use rb_tree;
pub use roxmltree;
pub use ttf_parser;
