//! Keeps symbolic strings from being interned.
//!
//! Interning a symbolic string forks once for every string of its length that exists. So it is made
//! as a long string, which Lua does not intern, and the few functions that tell short strings apart
//! by their address are taught to compare its bytes. All of this runs only while exploring.

#![expect(unsafe_op_in_unsafe_fn, reason = "each function is unsafe as the one that it replaces")]

use crate::internals::*;
use std::ffi::{c_char, c_int};
use std::slice::from_raw_parts;
use symx::interpreter::{is_symbolic, original, replace};

thread_local! {
    /// Set while Lua makes names, which it relies on to be short strings.
    static MAKING_NAMES: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub fn defer_interning() {
    // SAFETY: each replacement has the signature that `internals` declares for its function.
    unsafe {
        replace("luaS_newlstr", new_string as _);
        replace("luaS_new", new_name as _);
        replace("luaD_protectedparser", parse as _);
        replace("luaV_equalobj", equal as _);
        replace("luaH_get", get as _);
        replace("luaH_next", next as _);
        replace("luaH_finishset", set as _);
    }
}

unsafe extern "C-unwind" fn new_string(state: State, start: *const u8, len: usize) -> *mut Text {
    if len == 0 || MAKING_NAMES.get() || !is_symbolic(from_raw_parts(start, len)) {
        return original(|| luaS_newlstr(state, start, len));
    }
    let text = luaS_createlngstrobj(state, len);
    start.copy_to(text.add(1).cast(), len);
    text
}

fn making_names<R>(call: impl FnOnce() -> R) -> R {
    let before = MAKING_NAMES.replace(true);
    let result = original(call);
    MAKING_NAMES.set(before);
    result
}

unsafe extern "C-unwind" fn new_name(state: State, name: *const c_char) -> *mut Text {
    making_names(|| luaS_new(state, name))
}

unsafe extern "C-unwind" fn parse(state: State, input: Any, name: Any, mode: Any) -> c_int {
    making_names(|| luaD_protectedparser(state, input, name, mode))
}

unsafe fn bytes<'a>(text: *const Text) -> &'a [u8] {
    let len = if (*text).short_len == u8::MAX { (*text).long_len } else { (*text).short_len as _ };
    from_raw_parts(text.add(1).cast(), len)
}

unsafe fn is_deferred(value: *const Value) -> bool {
    (*value).tag == LONG && (*(*value).text).long_len <= MAX_SHORT_LEN
}

unsafe extern "C-unwind" fn equal(state: State, a: *mut Value, b: *mut Value) -> c_int {
    match ((*a).tag, (*b).tag) {
        (SHORT, LONG) | (LONG, SHORT) => (bytes((*a).text) == bytes((*b).text)) as c_int,
        _ => original(|| luaV_equalobj(state, a, b)),
    }
}

/// Turns a deferred key into the table's own copy of it, if there is one.
unsafe fn adopt_key(table: *const Table, key: *mut Value) {
    if is_deferred(key) {
        let (nodes, wanted) =
            (from_raw_parts((*table).nodes, 1 << (*table).log2_nodes), bytes((*key).text));
        if let Some(node) = nodes.iter().find(|it| it.key_tag == SHORT && bytes(it.key) == wanted) {
            ((*key).text, (*key).tag) = (node.key, SHORT);
        }
    }
}

unsafe extern "C-unwind" fn get(table: *mut Table, key: *mut Value) -> Any {
    adopt_key(table, key);
    original(|| luaH_get(table, key))
}

unsafe extern "C-unwind" fn next(state: State, table: *mut Table, key: *mut Value) -> c_int {
    adopt_key(table, key);
    original(|| luaH_next(state, table, key))
}

/// A new key has to be interned after all.
unsafe extern "C-unwind" fn set(
    state: State,
    table: *mut Table,
    key: *mut Value,
    slot: Any,
    value: Any,
) {
    if is_deferred(key) {
        let name = bytes((*key).text);
        ((*key).text, (*key).tag) =
            (original(|| luaS_newlstr(state, name.as_ptr(), name.len())), SHORT);
    }
    original(|| luaH_finishset(state, table, key, slot, value));
}
