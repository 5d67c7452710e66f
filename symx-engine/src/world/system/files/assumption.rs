//! What a verdict that involves descriptors may rest on, in the words of the result line.

pub const LISTING_ORDER: &str = "folders are listed in sorted order";
pub const FILE_STATUS: &str = "inode numbers, block counts and file times are fixed";
pub const FILE_SYSTEM: &str = "file systems behave like ext4";
pub const KERNEL_FILES: &str = "files under /proc and /sys do not change, and read like any other";
pub const STANDARD_STREAMS: &str = "the standard streams behave like /dev/null";
