//! Divides an expanded template into plain Fortran and the subroutines that are written in the notation.

use super::heading::Heading;
use crate::source::{Error, Line};

pub enum Item<'a> {
    /// A line that is copied as it is.
    Fortran(String),
    /// A heading that starts on `line`, and the indented lines under it.
    Subroutine { line: Line<'a>, heading: Box<Heading>, body: Body },
}

/// The lines under a heading. The `use` statements are apart, because they must come before the declarations.
#[derive(Default)]
pub struct Body {
    pub uses: String,
    pub statements: String,
}

pub fn parse(lines: Vec<Line>) -> Result<Vec<Item>, Error> {
    let mut items = Vec::new();
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        if !line.text.starts_with('@') {
            items.push(Item::Fortran(line.text));
            continue;
        }
        let start = line.text.strip_prefix("@ ").ok_or_else(|| line.error("expected `@ NAME`, `@for` or `@end`"))?;
        let mut text = start.to_string();
        while let Some(before) = text.strip_suffix('\\') {
            let next = lines.next().ok_or_else(|| line.error("the heading continues past the end of the file"))?;
            text = format!("{before}{}", next.text.trim());
        }
        let heading = Heading::parse(&text).map_err(|message| line.error(message))?;

        let mut body = Body::default();
        while let Some(next) = lines.next_if(|next| next.text.starts_with("    ")) {
            let part = if next.text.starts_with("    use ") { &mut body.uses } else { &mut body.statements };
            *part += &format!("{}\n", next.text);
        }
        items.push(Item::Subroutine { line, heading: Box::new(heading), body });
    }
    Ok(items)
}
