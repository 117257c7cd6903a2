//! Writes `docs/functions.md`. Its reader wants to know whether a program will run, so what is missing comes first.

use super::lists::Defined;
use crate::prototype::Function;

const ADVICE: &str = "\
To see whether your program uses any of them, run [`h5keel doctor`](tools.md#h5keel-doctor) on it:

    h5keel doctor ./sim

A program that names one still links and starts. The call returns its failure value, and puts
\"H5Xxx is not built in h5keel\" on the error stack. A function that is built may still refuse a
feature, by name: see [Differences](differences.md).
";

const COLOPHON: &str =
    "`make docs` writes this page from `abi/functions.txt` and the symbols that the library defines.\n";

/// What each prefix is about, for a reader who does not know them by heart.
const SUBJECTS: &[(&str, &str)] = &[
    ("H5", "The library"),
    ("H5A", "Attributes"),
    ("H5D", "Datasets"),
    ("H5DO", "Appending and direct chunks"),
    ("H5DS", "Dimension scales"),
    ("H5E", "Errors"),
    ("H5ES", "Event sets"),
    ("H5F", "Files"),
    ("H5FD", "File drivers"),
    ("H5G", "Groups"),
    ("H5I", "Identifiers"),
    ("H5IM", "Images"),
    ("H5L", "Links"),
    ("H5LD", "Watching datasets"),
    ("H5LT", "Lite calls"),
    ("H5O", "Objects"),
    ("H5P", "Property lists"),
    ("H5PL", "Plugins"),
    ("H5PT", "Packet tables"),
    ("H5R", "References"),
    ("H5S", "Dataspaces"),
    ("H5T", "Datatypes"),
    ("H5TB", "Tables"),
    ("H5TS", "The library's lock"),
    ("H5VL", "VOL connectors"),
    ("H5Z", "Filters"),
];

/// These interfaces are mostly for those who extend HDF5, so their long lists come after the others.
const FOR_EXTENSIONS: [&str; 2] = ["H5FD", "H5VL"];

/// The functions that share a prefix.
struct Interface<'a> {
    prefix: &'a str,
    built: Vec<&'a str>,
    missing: Vec<&'a str>,
}

impl Interface<'_> {
    fn title(&self) -> String {
        match SUBJECTS.iter().find(|(prefix, _)| *prefix == self.prefix) {
            Some((prefix, subject)) => format!("{subject} ({prefix})"),
            None => self.prefix.into(),
        }
    }
}

pub fn page(functions: &[Function], defined: &Defined) -> String {
    let interfaces = interfaces(functions, defined);
    let (for_extensions, for_programs): (Vec<_>, Vec<_>) =
        interfaces.iter().partition(|interface| FOR_EXTENSIONS.contains(&interface.prefix));
    let mut page = format!(
        "# C functions\n\nOf the {} public functions of HDF5 1.10 to 2.x, {} are not built. {} of those are in the\n\
         interfaces for writing file drivers and VOL connectors, which a simulation seldom calls.\n{ADVICE}",
        functions.len(),
        count_missing(&for_programs) + count_missing(&for_extensions),
        count_missing(&for_extensions),
    );
    page += &missing_section("Missing for programs", &for_programs);
    page += &missing_section("Missing for authors of drivers and connectors", &for_extensions);
    page += &built_section(&interfaces);
    format!("{page}\n{COLOPHON}")
}

fn count_missing(interfaces: &[&Interface]) -> usize {
    interfaces.iter().map(|interface| interface.missing.len()).sum()
}

fn missing_section(title: &str, interfaces: &[&Interface]) -> String {
    if count_missing(interfaces) == 0 {
        return String::new();
    }
    let mut text = format!("\n## {title}\n");
    for interface in interfaces.iter().filter(|interface| !interface.missing.is_empty()) {
        // `tests/doctor.sh` takes a missing function from the first line that starts with "Not built:".
        text += &format!("\n### {}\n\nNot built: {}\n", interface.title(), code_spans(&interface.missing));
    }
    text
}

fn built_section(interfaces: &[Interface]) -> String {
    let mut text = String::from("\n## Built\n");
    for interface in interfaces.iter().filter(|interface| !interface.built.is_empty()) {
        let built = interface.built.len();
        let total = built + interface.missing.len();
        text += &format!("\n### {}: {built} of {total}\n\n{}\n", interface.title(), code_spans(&interface.built));
    }
    text
}

/// Groups the functions by prefix, in the order of the list.
fn interfaces<'a>(functions: &'a [Function], defined: &Defined) -> Vec<Interface<'a>> {
    let mut interfaces: Vec<Interface> = Vec::new();
    for Function { name, .. } in functions {
        let prefix = prefix(name);
        let index = interfaces.iter().position(|interface| interface.prefix == prefix).unwrap_or_else(|| {
            interfaces.push(Interface { prefix, built: Vec::new(), missing: Vec::new() });
            interfaces.len() - 1
        });
        let interface = &mut interfaces[index];
        if defined.contains(name) { interface.built.push(name) } else { interface.missing.push(name) }
    }
    interfaces
}

/// The prefix is `H5` and up to two capitals after it. A third, as in `H5TBAget_fill`, starts no new interface.
fn prefix(name: &str) -> &str {
    let capitals = name["H5".len()..].chars().take(2).take_while(char::is_ascii_uppercase).count();
    &name[.."H5".len() + capitals]
}

fn code_spans(names: &[&str]) -> String {
    format!("`{}`", names.join("` `"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::lists;
    use crate::source::Source;

    fn page_of(list: &str, defined: &[&str]) -> String {
        let functions = lists::functions(&Source::new("", list)).unwrap();
        page(&functions, &defined.iter().map(|&name| name.into()).collect())
    }

    #[test]
    fn what_programs_lack_comes_first_and_what_is_built_last() {
        let page = page_of("int H5FDcmp\nint H5Dopen2\nint H5open\nint H5Ddebug\nint H5Qask", &["H5Dopen2", "H5open"]);
        let opening = "# C functions\n\nOf the 5 public functions of HDF5 1.10 to 2.x, 3 are not built. 1 of those";
        let lists = "
## Missing for programs

### Datasets (H5D)

Not built: `H5Ddebug`

### H5Q

Not built: `H5Qask`

## Missing for authors of drivers and connectors

### File drivers (H5FD)

Not built: `H5FDcmp`

## Built

### Datasets (H5D): 1 of 2

`H5Dopen2`

### The library (H5): 1 of 1

`H5open`
";
        assert!(page.starts_with(opening), "{page}");
        assert_eq!(page.split_once(ADVICE).unwrap().1, format!("{lists}\n{COLOPHON}"));
    }

    #[test]
    fn a_section_with_nothing_missing_is_left_out() {
        assert!(!page_of("int H5open", &["H5open"]).contains("## Missing"));
    }

    #[test]
    fn a_prefix_has_at_most_two_capitals() {
        assert_eq!(["H5open", "H5Fopen", "H5FD_sec2_init", "H5TBAget_fill"].map(prefix), ["H5", "H5F", "H5FD", "H5TB"]);
    }
}
