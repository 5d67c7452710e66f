//! Each subject feeds one crate, and has that crate's name.

use std::hint::black_box;
use std::io::Cursor;

/// Larger pictures would only measure how fast memory is cleared.
const MAX_BYTES: usize = 1 << 16;

/// Some of these crates can be made to panic, which must not end a measurement.
pub fn run(subject: fn(&[u8]), data: &[u8]) {
    let _ = std::panic::catch_unwind(|| subject(data));
}

/// The part that is valid UTF-8, as with the `arbitrary` crate.
fn text(data: &[u8]) -> &str {
    data.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

pub fn serde_json(data: &[u8]) {
    black_box(serde_json::from_slice::<serde_json::Value>(data).is_ok());
}

pub fn regex_syntax(data: &[u8]) {
    black_box(regex_syntax::parse(text(data)).is_ok());
}

pub fn roxmltree(data: &[u8]) {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    black_box(roxmltree::Document::parse_with_options(text(data), options).is_ok());
}

pub fn httparse(data: &[u8]) {
    let mut headers = [httparse::EMPTY_HEADER; 8];
    black_box(httparse::Request::new(&mut headers).parse(data).is_ok());
    black_box(httparse::Response::new(&mut headers).parse(data).is_ok());
}

pub fn png(data: &[u8]) {
    let mut decoder =
        png::Decoder::new_with_limits(Cursor::new(data), png::Limits { bytes: MAX_BYTES });
    decoder.set_transformations(png::Transformations::EXPAND);
    let Ok(mut reader) = decoder.read_info() else { return };
    if let Some(size) = reader.output_buffer_size().filter(|&size| size <= MAX_BYTES) {
        black_box(reader.next_frame(&mut vec![0; size]).is_ok());
    }
}

pub fn gif(data: &[u8]) {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    options.set_memory_limit(gif::MemoryLimit::Bytes((MAX_BYTES as u64).try_into().unwrap()));
    let Ok(mut decoder) = options.read_info(data) else { return };
    while let Ok(Some(frame)) = decoder.read_next_frame() {
        black_box(frame);
    }
}

pub fn zune_jpeg(data: &[u8]) {
    let options = zune_jpeg::zune_core::options::DecoderOptions::default();
    let options = options.set_max_width(64).set_max_height(64);
    black_box(zune_jpeg::JpegDecoder::new_with_options(data, options).decode().is_ok());
}

pub fn ttf_parser(data: &[u8]) {
    let Ok(face) = ttf_parser::Face::parse(data, 0) else { return };
    let glyph = face.glyph_index('a').unwrap_or_default();
    black_box((
        face.glyph_bounding_box(glyph),
        face.glyph_hor_advance(glyph),
        face.glyph_name(glyph),
    ));
    black_box((face.ascender(), face.weight(), face.names().get(0)));
}
