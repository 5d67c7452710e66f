//! The first fields of some private structures of Lua 5.4, and some of its private functions.

use mlua::ffi::{lua_Debug, lua_State};
use std::ffi::{c_char, c_int, c_void};

/// The bits of an instruction that hold its opcode.
pub const OPCODE: u32 = 0x7f;
/// The tags of the two kinds of string. Only short ones are interned.
pub const SHORT: u8 = 0x44;
pub const LONG: u8 = 0x54;
pub const MAX_SHORT_LEN: usize = 40;

/// `lua_Debug`, whose last field is private.
#[repr(C)]
pub struct HookEvent {
    _public: [u8; size_of::<lua_Debug>() - size_of::<usize>()],
    pub call: *const CallInfo,
}

#[repr(C)]
pub struct CallInfo {
    _links: [usize; 4],
    pub next_instruction: *const u32,
}

/// `LClosure`.
#[repr(C)]
pub struct Closure {
    _header: [usize; 3],
    pub proto: *const Proto,
}

#[repr(C)]
pub struct Proto {
    _header: [u8; 11],
    pub is_variadic: u8,
    _sizes: [c_int; 3],
    pub code_len: c_int,
    _line_info_len: c_int,
    pub inner_len: c_int,
    _sizes_and_constants: [usize; 3],
    pub code: *const u32,
    pub inner: *const *const Proto,
}

/// `TValue`. Its pointer means something only under the tag of a string.
#[repr(C)]
pub struct Value {
    pub text: *mut Text,
    pub tag: u8,
}

/// `TString`. Its bytes follow it.
#[repr(C)]
pub struct Text {
    _header: [u8; 11],
    /// 255 for a long string.
    pub short_len: u8,
    pub long_len: usize,
}

#[repr(C)]
pub struct Table {
    _header: [u8; 11],
    pub log2_nodes: u8,
    _array: usize,
    pub nodes: *const Node,
}

#[repr(C)]
pub struct Node {
    _value: [u8; 9],
    pub key_tag: u8,
    pub key: *mut Text,
}

pub type State = *mut lua_State;
pub type Any = *mut c_void;

unsafe extern "C-unwind" {
    pub fn luaD_protectedparser(state: State, input: Any, name: Any, mode: Any) -> c_int;
    pub fn luaG_getfuncline(proto: *const Proto, index: c_int) -> c_int;
    pub fn luaH_finishset(state: State, table: *mut Table, key: *mut Value, slot: Any, value: Any);
    pub fn luaH_get(table: *mut Table, key: *mut Value) -> Any;
    pub fn luaH_next(state: State, table: *mut Table, key: *mut Value) -> c_int;
    pub fn luaS_createlngstrobj(state: State, len: usize) -> *mut Text;
    pub fn luaS_new(state: State, bytes: *const c_char) -> *mut Text;
    pub fn luaS_newlstr(state: State, bytes: *const u8, len: usize) -> *mut Text;
    pub fn luaV_equalobj(state: State, a: *mut Value, b: *mut Value) -> c_int;
}
