//! ROMIO's file of hints: a key and its value on each line.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use h5keel_common::settings::{Pair, bare};

/// ROMIO itself reads only the first 4 KiB.
const MAX_LEN: u64 = 64 << 10;

#[derive(Debug, Default)]
pub struct HintsFile {
    pub(super) name: String,
    /// In the file's order. As in ROMIO, the first of one key counts.
    pub(super) hints: Vec<Pair>,
    pub(super) complaints: Vec<String>,
}

impl HintsFile {
    /// Reads the file that `ROMIO_HINTS` names, or else the site's.
    pub fn find(variable: &dyn Fn(&str) -> Option<OsString>) -> Self {
        Self::find_in(variable("ROMIO_HINTS").unwrap_or_default(), Path::new("/etc/romio-hints"))
    }

    pub(super) fn find_in(named: OsString, of_site: &Path) -> Self {
        let named = Path::new(named.to_str().map_or(&*named, |name| bare(name).as_ref()));
        let mut complaints = Vec::new();
        for path in [named, of_site].into_iter().filter(|path| !path.as_os_str().is_empty()) {
            match read(path) {
                Ok(text) => return Self { complaints, ..Self::default() }.parse(path, &text),
                Err(cause) if path == named => complaints.push(format!("ROMIO_HINTS={path:?} is ignored: {cause}")),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => complaints.push(format!("{path:?} is ignored: {cause}")),
            }
        }
        Self { complaints, ..Self::default() }
    }

    pub(super) fn parse(mut self, path: &Path, text: &str) -> Self {
        self.name = path.display().to_string();
        let is_gap = |c: char| c.is_whitespace() || "=:,;\u{feff}".contains(c);
        let lines =
            text.split(['\r', '\n']).map(|line| line.split('#').next().unwrap_or_default().trim_matches(is_gap));
        let mut unread = None;
        for line in lines.filter(|line| !line.is_empty()) {
            let pair = |line: &str| {
                let (key, value) = line.split_once(is_gap)?;
                Some((bare(key).to_owned(), bare(value.trim_start_matches(is_gap)).to_owned()))
            };
            // Quotes may be around the whole line, or around each word.
            match pair(Some(bare(line)).filter(|inner| !inner.contains(['"', '\''])).unwrap_or(line)) {
                Some(pair) => self.hints.push(pair),
                None => unread = unread.or(Some(line)),
            }
        }
        // One is enough to show that this is the wrong file.
        let complaint = |line| format!("the line {line:?} of {path:?} is ignored: a hint is a key and a value");
        self.complaints.extend(unread.map(|line: &str| complaint(String::from_iter(line.chars().take(80)))));
        self
    }
}

fn read(path: &Path) -> io::Result<String> {
    // This is how a user switches the site's file off.
    if path.as_os_str().as_bytes() == b"/dev/null" {
        return Ok(String::new());
    }
    // Without the flag, the open of a FIFO waits for a writer.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let kind = file.metadata()?.file_type();
    let mut bytes = Vec::new();
    if !kind.is_file() {
        return Err(io::Error::other(if kind.is_dir() { "it is a directory" } else { "it is not a regular file" }));
    }
    if file.take(MAX_LEN + 1).read_to_end(&mut bytes)? as u64 > MAX_LEN {
        return Err(io::Error::other(format!("it is longer than {} KiB", MAX_LEN >> 10)));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("it is not text in ASCII or UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
