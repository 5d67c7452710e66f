//! The one build of the engine, in each setting that it must survive.

use super::stand_in::{Machine, Target, User};
use crate::support::{Folder, cargo_symx, run};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::{env, fs};

const TEST: &str = "test --lib";
const BUILD: &str = "test --lib --no-run";
const BUILDING: &str = "Building symx's engine";
/// What the stand-in says under the engine's own profile and flags.
const OUR_WAY: &str = "assertions: false, flag: false";

fn flip_a_bit(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(file, bytes).unwrap();
}

/// Starts a build, and returns once it is compiling the engine.
fn held_build(machine: &Machine, user: &User) -> Child {
    machine.switch("hold", true);
    let mut build = user.cargo(BUILD).stderr(Stdio::null()).process_group(0).spawn().unwrap();
    while machine.builds() == 0 {
        assert!(build.try_wait().unwrap().is_none(), "the build ended early");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    build
}

#[test]
fn it_is_built_once_and_says_so_and_can_be_removed() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::First);
    run(&mut user.cargo(BUILD)).passes().says(BUILDING).says("Stored symx's engine in");
    run(&mut user.cargo(BUILD)).passes().never_says("Compiling");
    user.forget_engine();
    run(&mut user.cargo(BUILD)).passes().never_says(BUILDING);
    assert_eq!(machine.loads(&mut user.cargo(TEST)), OUR_WAY);
    assert_eq!(machine.builds(), 1);

    let symx = |arguments: &[&str]| {
        let mut command = cargo_symx(user.package.root());
        run(command.args(arguments).env("XDG_CACHE_HOME", machine.cache())).passes()
    };
    let [engine] = &machine.stored()[..] else { panic!("{:?}", machine.stored()) };
    let (folder, name) = (engine.parent().unwrap(), engine.file_name().unwrap());
    symx(&["doctor"]).says(folder.to_str().unwrap()).says(name.to_str().unwrap());
    symx(&["clean"]).never_says("removed");
    fs::File::open(engine).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    symx(&["clean"]).says("removed");
    assert!(machine.stored().is_empty());
    assert_eq!(machine.loads(&mut user.cargo(TEST)), OUR_WAY);
}

#[test]
fn it_takes_neither_the_users_flags_nor_their_profile() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::Second);
    let old_line = "[profile.dev.package.symx]\nopt-level = 0\n[dev-dependencies]";
    user.package.edit("Cargo.toml", "[dev-dependencies]", old_line);
    let config = "[profile.release]\ndebug-assertions = true\n\
                  [profile.release.package.'*']\ndebug-assertions = true\n";
    user.package.write(".cargo/config.toml", config);
    assert_eq!(machine.loads(&mut user.cargo(TEST)), OUR_WAY);
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_the_sharing() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::First);
    let read_only = |arguments| {
        let mut cargo = user.cargo(arguments);
        // Not even root can make a folder there.
        cargo.env("XDG_CACHE_HOME", "/proc");
        cargo
    };
    run(&mut read_only(BUILD)).passes().says("Kept symx's engine for this build alone");
    assert_eq!(machine.loads(&mut read_only(TEST)), OUR_WAY);
}

#[test]
fn of_two_builds_at_once_one_waits_for_the_other() {
    let machine = Machine::new();
    let users = [Target::First, Target::Second].map(|target| User::new(&machine, target));
    let mut first = held_build(&machine, &users[0]);
    let mut second = users[1].cargo(BUILD).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(second.stderr.take().unwrap()).lines().map(Result::unwrap);
    let waited = lines.any(|line| line.contains("Waiting for another build of symx's engine"));
    machine.switch("hold", false);
    let rest: String = lines.collect();
    assert!(first.wait().unwrap().success() & second.wait().unwrap().success(), "{rest}");
    assert!(waited);
    for user in &users {
        assert_eq!(machine.loads(&mut user.cargo(TEST)), OUR_WAY);
    }
    assert_eq!(machine.builds(), 1);
}

#[test]
fn a_killed_build_leaves_nothing_in_the_way() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::First);
    let mut build = held_build(&machine, &user);
    // SAFETY: this signals the process group that was just made.
    assert_eq!(unsafe { libc::kill(-(build.id() as i32), libc::SIGKILL) }, 0);
    build.wait().unwrap();
    assert!(machine.stored().is_empty());
    machine.switch("hold", false);
    assert_eq!(machine.loads(&mut user.cargo(TEST)), OUR_WAY);
    assert_eq!(machine.stored().len(), 1);
}

#[test]
fn a_damaged_engine_is_replaced_and_never_loaded() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::Second);
    let built = run(&mut user.cargo(BUILD)).passes().text;
    let whole = fs::read(user.own_engine()).unwrap();

    flip_a_bit(&user.own_engine());
    run(&mut user.cargo(BUILD)).passes().never_says(BUILDING);
    assert!(fs::read(user.own_engine()).unwrap() == whole);

    flip_a_bit(&user.own_engine());
    flip_a_bit(&machine.stored()[0]);
    let binary = built.rsplit_once('(').unwrap().1.trim_end().trim_end_matches(')');
    let mut by_itself = crate::support::command(binary);
    user.package.host(&mut by_itself);
    let cargo = user.cargo(TEST);
    by_itself.envs(cargo.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run(&mut by_itself).fails().says("it is damaged").says("cargo clean -p symx");
    assert!(!machine.has_loaded());

    run(&mut user.cargo(BUILD)).passes().says(BUILDING);
    assert_eq!(machine.loads(&mut user.cargo(TEST)), OUR_WAY);
    assert!(fs::read(&machine.stored()[0]).unwrap() == fs::read(user.own_engine()).unwrap());
}

#[test]
fn an_engine_of_another_version_is_refused() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::Second);
    machine.switch("other-version", true);
    run(&mut user.cargo(TEST)).fails().says("the engine is version 0.0.0");
}

#[test]
fn a_missing_z3_stops_the_build_with_the_command_to_run() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::Second);
    let mut build = user.cargo(BUILD);
    build.env("Z3_LIBRARY_PATH_OVERRIDE", user.package.path("lib"));
    run(&mut build).fails().says("symx needs the Z3 library").says("pip install");
    user.package.write("lib/libz3.so", "");
    run(&mut build).passes();
    assert!(user.own_engine().with_file_name("libz3.so").exists());
}

#[test]
fn a_build_for_an_editor_can_skip_it() {
    let machine = Machine::new();
    let user = User::new(&machine, Target::Second);
    run(user.cargo(TEST).env("SYMX_SKIP_ENGINE", "1")).fails().says("SYMX_SKIP_ENGINE was set");
    assert_eq!(machine.builds(), 0);
    assert_eq!(machine.loads(&mut user.cargo(TEST)), OUR_WAY);
}

/// A cargo home with no crates, and this machine's way of reaching the registry.
fn empty_cargo_home() -> Folder {
    let ours = env::var_os("CARGO_HOME").map(PathBuf::from);
    let ours = ours.unwrap_or_else(|| env::home_dir().unwrap().join(".cargo"));
    let home = Folder::new();
    home.write("config.toml", &fs::read_to_string(ours.join("config.toml")).unwrap_or_default());
    home
}

#[test]
fn it_builds_offline_after_cargo_fetch() {
    let (machine, home) = (Machine::new(), empty_cargo_home());
    let user = User::new(&machine, Target::Elsewhere);
    run(user.cargo("fetch").env("CARGO_HOME", home.root())).passes().says("radsort");
    let mut test = user.cargo("test --lib --offline");
    assert_eq!(machine.loads(test.env("CARGO_HOME", home.root())), OUR_WAY);
}

#[test]
fn it_builds_from_vendored_crates() {
    let (machine, home) = (Machine::new(), Folder::new());
    let user = User::new(&machine, Target::Elsewhere);
    let vendored = user.cargo("vendor --respect-source-config").output().unwrap();
    assert!(vendored.status.success(), "{vendored:?}");
    user.package.write(".cargo/config.toml", str::from_utf8(&vendored.stdout).unwrap());
    let mut test = user.cargo("test --lib --frozen");
    assert_eq!(machine.loads(test.env("CARGO_HOME", home.root())), OUR_WAY);
}
