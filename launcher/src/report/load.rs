//! Reads a report, which a killed job may have left with half a line.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use h5keel_common::report::record::{EXTENSION, Record, VERSION};
use serde::Deserialize;

/// Far more than any record takes.
const LONGEST_LINE: u64 = 4 << 20;

/// What other files begin with, and what to say of them.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"\x89HDF", "is an HDF5 file, not a report: run the job with H5KEEL_REPORT=FILE, and name that FILE here"),
    (b"\x1f\x8b", "is compressed: gunzip it first"),
    (b"\xff\xfe", "has been saved as UTF-16, and a report is UTF-8"),
    (b"\xfe\xff", "has been saved as UTF-16, and a report is UTF-8"),
    (b"<!DOCTYPE", "is a page, not a report: open it in a browser"),
];

#[derive(Default)]
struct Loader {
    /// The last record of each opening.
    records: BTreeMap<(u64, String, u32, String), Record>,
    complaints: Vec<String>,
}

/// At least one record, in the order of opening, and a sentence for each file that was not read whole.
pub fn load(source: &Path) -> Result<(Vec<Record>, Vec<String>), String> {
    let mut loader = Loader::default();
    let unreadable = |path: &Path, error| format!("cannot read {}: {error}", path.display());
    for path in files(source).map_err(|error| unreadable(source, error))? {
        match loader.read(&path) {
            Ok(complaint) => loader.complaints.extend(complaint.map(|text| format!("{} {text}", path.display()))),
            Err(error) => loader.complaints.push(unreadable(&path, error)),
        }
    }
    if loader.records.is_empty() {
        let nothing = || format!("{} holds no records: one is written when a file is closed", source.display());
        return Err(loader.complaints.into_iter().next().unwrap_or_else(nothing));
    }
    Ok((loader.records.into_values().collect(), loader.complaints))
}

fn files(source: &Path) -> io::Result<Vec<PathBuf>> {
    if !source.is_dir() {
        return Ok(vec![source.into()]);
    }
    let mut paths = fs::read_dir(source)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    paths.sort();
    Ok(paths)
}

impl Loader {
    /// Returns what is wrong with the file, as the rest of a sentence that begins with its name.
    fn read(&mut self, path: &Path) -> io::Result<Option<String>> {
        let mut reader = BufReader::new(File::open(path)?);
        let head = reader.fill_buf()?;
        if let Some((_, verdict)) = FOREIGN.iter().find(|(start, _)| head.starts_with(start)) {
            return Ok(Some(verdict.to_string()));
        }
        let mut line = Vec::new();
        let mut first_fault = None;
        let mut faults = 0;
        let mut has_begun = false;
        for number in 1.. {
            line.clear();
            if reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if text.is_empty() {
                continue;
            }
            if !std::mem::replace(&mut has_begun, true) && !is_ours(text) {
                return Ok(Some("is not a report of h5keel, which has one JSON record on each line".into()));
            }
            match parse(text) {
                Ok(record) => self.keep(record),
                Err(fault) => {
                    first_fault.get_or_insert(format!("line {number} {fault}"));
                    faults += 1;
                }
            }
        }
        Ok(first_fault.map(|fault| match faults {
            1 => format!("has a record that is left out: {fault}"),
            _ => format!("has {faults} records that are left out: {fault}"),
        }))
    }

    fn keep(&mut self, record: Record) {
        let opening = (record.opened.to_bits(), record.process.host.clone(), record.process.pid, record.file.clone());
        if self
            .records
            .get(&opening)
            .is_none_or(|known| (known.closed, known.recorded) <= (record.closed, record.recorded))
        {
            self.records.insert(opening, record);
        }
    }
}

fn is_ours(line: &[u8]) -> bool {
    line.starts_with(b"{") && memchr::memmem::find(line, br#""h5keel_report""#).is_some()
}

fn parse(line: &[u8]) -> Result<Record, String> {
    #[derive(Deserialize)]
    struct Versioned {
        h5keel_report: u32,
    }
    match serde_json::from_slice::<Record>(line) {
        Ok(record) if record.h5keel_report <= VERSION => Ok(record),
        other => Err(match (serde_json::from_slice(line), other.err()) {
            (Ok(Versioned { h5keel_report: version }), _) if version > VERSION => {
                format!("has format {version}, which needs a later release of h5keel")
            }
            (_, Some(error)) if error.is_eof() => "is cut short, as by a job that was killed or a full disk".into(),
            (_, error) => format!("is damaged near column {}", error.map_or(1, |error| error.column())),
        }),
    }
}
