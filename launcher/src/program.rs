//! What can be learnt of a program from its file and its libraries' files, without running it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, error};

use elf::ElfStream;
use elf::endian::AnyEndian;

const DT_FILTER: i64 = 0x7fff_ffff;

/// How the symbols begin that tell of HDF5, of MPI and of its family.
const KEPT: &[&str] = &["H5", "PMPI_Init", "ompi_mpi_init", "MPIR_Dup_fn", "MPI_Abi_get_version"];

/// Finds a program as a shell would.
pub fn locate(program: &OsStr) -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(program.into()).filter(is_program);
    }
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(program)).find(is_program)
}

/// Every release has this format for the heading of an error stack, and stripping leaves it.
pub fn holds_stock_hdf5(path: &Path) -> bool {
    search(path, ["%s-DIAG: Error", "detected in %s"], |_| Some(())).is_some()
}

pub fn holds_h5keel(path: &Path) -> bool {
    search(path, ["%s is not built", "in h5keel"], |_| Some(())).is_some()
}

/// The version that a stock HDF5 in this file states, such as `1.10.8`.
pub fn stated_version(path: &Path) -> Option<String> {
    search(path, ["HDF5 library", "version: "], |after| {
        let version: String =
            after.iter().map(|&byte| char::from(byte)).take_while(|c| "0123456789.".contains(*c)).collect();
        Some(version).filter(|version| !version.is_empty())
    })
}

/// Shows `take` the bytes after each place in a file that has two `words`, until it makes something of them.
/// The words are given apart, or this program would hold the phrase.
fn search<T>(path: &Path, words: [&str; 2], take: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    const SHOWN: usize = 16;
    let phrase = words.join(" ");
    let mut file = File::open(path).ok()?;
    let mut window = Vec::new();
    while file.by_ref().take(1 << 20).read_to_end(&mut window).ok()? > 0 {
        let mut places = memchr::memmem::find_iter(&window, phrase.as_bytes());
        if let Some(found) = places.find_map(|start| take(window[start + phrase.len()..].get(..SHOWN)?)) {
            return Some(found);
        }
        window.drain(..window.len().saturating_sub(phrase.len() + SHOWN));
    }
    None
}

/// An executable or a shared library, with those of its symbols that concern HDF5 or MPI.
#[derive(Default)]
pub struct Binary {
    pub path: PathBuf,
    pub machine: u16,
    pub is_dynamic: bool,
    pub imports: BTreeSet<String>,
    pub defines: BTreeSet<String>,
}

impl Binary {
    pub fn read(path: &Path) -> Result<Self, Box<dyn error::Error>> {
        let mut elf = ElfStream::<AnyEndian, _>::open_stream(File::open(path)?)?;
        let tags: Vec<_> = elf.dynamic()?.iter().flat_map(|table| table.iter()).map(|entry| entry.d_tag).collect();
        let is_dynamic = tags.contains(&elf::abi::DT_NEEDED);
        let mut binary = Self { path: path.into(), machine: elf.ehdr.e_machine, is_dynamic, ..Self::default() };
        // The symbols of a filter, such as our stand-ins for Debian's libraries, are only for the linker.
        if tags.contains(&DT_FILTER) {
            return Ok(binary);
        }
        // What is linked in statically shows only in the full table, until that is stripped.
        for is_full in [false, true] {
            let table = if is_full { elf.symbol_table()? } else { elf.dynamic_symbol_table()? };
            let Some((symbols, names)) = table else { continue };
            for symbol in symbols.iter().filter(|symbol| !(is_full && symbol.is_undefined())) {
                let name = names.get_raw(symbol.st_name as usize)?;
                if KEPT.iter().any(|start| name.starts_with(start.as_bytes())) {
                    let set = if symbol.is_undefined() { &mut binary.imports } else { &mut binary.defines };
                    set.insert(String::from_utf8_lossy(name).into_owned());
                }
            }
        }
        Ok(binary)
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// The libraries that the loader would bring in, in its order, and the names of those that it would not find.
pub fn libraries(program: &Path) -> io::Result<(Vec<PathBuf>, Vec<String>)> {
    // By its real path, from which the loader works out $ORIGIN.
    let listing =
        Command::new("ldd").arg(program.canonicalize()?).env_remove("LD_PRELOAD").env("LC_ALL", "C").output()?;
    if !listing.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&listing.stderr).trim().to_owned()));
    }
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for line in listing.stdout.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"\t")) {
        let path = memchr::memmem::find(line, b" => ").map_or(line, |arrow| &line[arrow + 4..]);
        if let Some(name) = line.strip_suffix(b" => not found") {
            missing.push(String::from_utf8_lossy(name).into_owned());
        } else if let Some(end) = memchr::memmem::rfind(path, b" (0x").filter(|_| path.contains(&b'/')) {
            found.push(OsStr::from_bytes(&path[..end]).into());
        }
    }
    missing.sort();
    missing.dedup();
    Ok((found, missing))
}
