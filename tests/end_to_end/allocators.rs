//! Undefined behaviour in a package with a global allocator of its own, and its saved cases.

use crate::support::{Package, checkout, run};

const POOL: &str = r#"use std::alloc::{GlobalAlloc, Layout, System, alloc, dealloc};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Small blocks come from a static, and are never used again.
struct Pool;
static mut ROOM: [u128; 1 << 20] = [0; 1 << 20];
static USED: AtomicUsize = AtomicUsize::new(0);

unsafe impl GlobalAlloc for Pool {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > 16 || layout.align() > 16 {
            return unsafe { System.alloc(layout) };
        }
        unsafe { (&raw mut ROOM).cast::<u128>().add(USED.fetch_add(1, Relaxed)).cast() }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() > 16 || layout.align() > 16 {
            unsafe { System.dealloc(block, layout) };
        }
    }
}

#[global_allocator]
static POOL: Pool = Pool;

fn give_back(made: usize, freed: usize) {
    let layout = |size| Layout::array::<u8>(size).unwrap();
    unsafe { dealloc(alloc(layout(made)), layout(freed)) };
}

#[symx::symbolic_test]
fn wrong_in_the_pool(key: u16) {
    give_back(8, if key == 500 { 7 } else { 8 });
}

#[symx::symbolic_test(should_fail)]
fn right_to_fail_in_the_heap(key: u16) {
    give_back(80, if key == 500 { 70 } else { 80 });
}

#[symx::symbolic_test(exhaustive)]
fn right_with_growing_blocks(#[symx(max_len = 3)] items: Vec<u64>) {
    let mut text = String::new();
    items.iter().for_each(|_| text.push_str("0123456789"));
}
"#;

#[test]
fn a_custom_allocators_layouts_are_checked_and_the_case_is_saved() {
    let symx = checkout().join("symx");
    let manifest = format!(
        "[dev-dependencies]\nsymx = {{ path = {symx:?} }}\n\n\
         [profile.dev.package.own_pool]\ndebug = true\n"
    );
    let package = Package::bare("own_pool", &manifest);
    package.write("tests/pool.rs", POOL);
    run(&mut package.cargo("test --test pool right")).passes();
    let mut wrong = package.cargo("test --test pool wrong");
    let message = "`dealloc` is given size 7 and alignment 1";
    run(wrong.env("SYMX_WRITE", "always")).fails().says(message).says("key = 500");
    run(wrong.env("SYMX_MODE", "replay")).fails().says(message);
    run(wrong.env("SYMX_CHECKS", "basic")).passes();
}
