//! The datatypes that were last encoded or decoded. A file has thousands of objects, and a handful of types.

use std::cell::RefCell;
use std::rc::Rc;

use h5keel_format::datatype::Datatype;
use h5keel_format::{FormatError, Widths};

/// How many types are kept in each direction.
const KEPT: usize = 16;

/// The latest comes first.
type Pairs = RefCell<Vec<(Datatype, Rc<[u8]>)>>;

/// For one file. The directions are apart, since several messages can stand for one type, and several types for one message.
#[derive(Default)]
pub struct Types {
    encoded: Pairs,
    decoded: Pairs,
}

impl Types {
    /// [`Datatype::encode`].
    pub fn encode(&self, datatype: &Datatype, widths: Widths) -> Rc<[u8]> {
        if let Some((_, body)) = self.encoded.borrow().iter().find(|(known, _)| known == datatype) {
            return body.clone();
        }
        let body = Rc::from(datatype.encode(widths));
        keep(&self.encoded, datatype, &body);
        body
    }

    /// [`Datatype::decode`].
    pub fn decode(&self, body: &[u8], widths: Widths) -> Result<Datatype, FormatError> {
        if let Some((datatype, _)) = self.decoded.borrow().iter().find(|(_, known)| **known == *body) {
            return Ok(datatype.clone());
        }
        Datatype::decode(body, widths).inspect(|datatype| keep(&self.decoded, datatype, &body.into()))
    }

    pub fn clear(&self) {
        self.encoded.take();
        self.decoded.take();
    }
}

fn keep(pairs: &Pairs, datatype: &Datatype, body: &Rc<[u8]>) {
    let mut pairs = pairs.borrow_mut();
    pairs.truncate(KEPT - 1);
    pairs.insert(0, (datatype.clone(), body.clone()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_keeps_its_own_message_as_others_come_and_go() {
        let (types, widths) = (Types::default(), Widths::DEFAULT);
        for size in (1..3 * KEPT).flat_map(|size| [size, 1, size]) {
            let datatype = Datatype::opaque(size, b"tag").unwrap();
            let body = types.encode(&datatype, widths);
            assert_eq!(*body, datatype.encode(widths));
            assert_eq!(types.decode(&body, widths).unwrap(), datatype);
        }
        assert_eq!([&types.encoded, &types.decoded].map(|pairs| pairs.borrow().len()), [KEPT; 2]);
    }
}
