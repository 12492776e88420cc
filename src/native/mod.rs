//! Runs a program as native code: has rustc compile it, caches the result, and loads it.

mod cache;
mod library;
mod rustc;
mod tiered;
mod turns;

use std::io;

pub use tiered::{Engine, Tiered, with_space};

use crate::emit;
use crate::ir::Program;
use cache::Cache;
use library::Compiled;
use rustc::Rustc;
use turns::Native;

/// Gives up, with [`io::ErrorKind::Interrupted`], soon after `cancelled` becomes true. If the cache has nothing,
/// `before_building` is told how long the source is.
fn compile(program: &Program, cancelled: &dyn Fn() -> bool, before_building: &dyn Fn(usize)) -> io::Result<Native> {
    let cache = Cache::open()?;
    let scratch = cache.scratch()?;
    let rustc = Rustc { folder: scratch.path(), cancelled };
    let version = rustc.version()?;
    let source = emit::rust::write(program);
    let key = cache::digest(&[source.as_bytes(), &version, rustc::FLAGS.concat().as_bytes()]);
    let library = match cache.find(&key) {
        Some(library) => library,
        None => {
            before_building(source.len());
            cache.keep(&key, &rustc.build(&source)?)?
        }
    };
    Ok(Native::new(Compiled::load(&library, program.shape)?, program))
}
