// Reads a FlatBuffer's tables. A field's number is its position in the schema, from 0.

export class Table {
  static root(buffer) {
    const view = new DataView(buffer);
    return new Table(view, view.getUint32(0, true));
  }

  constructor(view, start) {
    Object.assign(this, { view, start });
  }

  // Zero if the field is absent.
  place_of(field) {
    const layout = this.start - this.view.getInt32(this.start, true);
    const offset =
      4 + 2 * field < this.view.getUint16(layout, true) ? this.view.getUint16(layout + 4 + 2 * field, true) : 0;
    return offset && this.start + offset;
  }

  follow(place) {
    return place && place + this.view.getUint32(place, true);
  }

  number(field, type, otherwise = 0) {
    const place = this.place_of(field);
    return place ? this.view[`get${type}`](place, true) : otherwise;
  }

  // Of a struct.
  floats(field, count) {
    return new Float32Array(this.view.buffer, this.place_of(field), count);
  }

  table(field) {
    const place = this.follow(this.place_of(field));
    return place ? new Table(this.view, place) : null;
  }

  // `width` is how many numbers one item has.
  array(field, Type, width = 1) {
    const place = this.follow(this.place_of(field));
    return place ? new Type(this.view.buffer, place + 4, this.view.getUint32(place, true) * width) : null;
  }

  tables(field) {
    const offsets = this.array(field, Uint32Array);
    return Array.from(offsets, (_, i) => new Table(this.view, this.follow(offsets.byteOffset + 4 * i)));
  }
}
