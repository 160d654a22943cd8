/** The standard classes of LAS 1.4, by number. 8 and 12 have their meanings from before it. */

/** @type {[string, number][]} Each one's name and colour. */
export const LAS_CLASSES = [
  ["never classified", 0xa9b0ba],
  ["unclassified", 0xd5d9df],
  ["ground", 0xc29a66],
  ["low vegetation", 0xbfe07a],
  ["medium vegetation", 0x7fcf62],
  ["high vegetation", 0x3fae5a],
  ["building", 0xf0694f],
  ["low noise", 0xf05fd0],
  ["model key point", 0xfff3a0],
  ["water", 0x4aa3f5],
  ["rail", 0x9d7bd8],
  ["road surface", 0x7f8ea3],
  ["overlap", 0xe8d58c],
  ["wire guard", 0xf7b2d9],
  ["wire conductor", 0xffe03d],
  ["transmission tower", 0xff9d2e],
  ["wire connector", 0x6fe3e1],
  ["bridge deck", 0x7d7ff5],
  ["high noise", 0xc04de0],
  ["overhead structure", 0x3fc1b0],
  ["ignored ground", 0x8f7350],
  ["snow", 0xffffff],
  ["temporal exclusion", 0xb5838d],
];
