"""What makers call the columns and the settings that matter here. Each pattern must match a whole name."""

import re


def named(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


WELL = named(r"<>|(\w+[ _.]?)?wells?([ _.]?(positions?|id|name|location))?|pos(ition)?\.?")
ROW = named(r"(well|plate)?[ _.]?row")
COLUMN = named(r"(well|plate)?[ _.]?col(umn)?")
PLATE = named(r"plate([ _-]?(number|name|id|no\.?|barcode))?|(plate )?barcode|id1")
CYCLE = named(r"(cycles?|zyklen|interval|repeat|reading|kinetic read|measurement)( ?(nr|no|number|#))?\W*")
WAVELENGTH = named(r"((ex|em)\w*\.? )?wavel(ength|\.)?(\(s\))?\W*(nm)?\W*|ex")
TEMPERATURE = named(r"temp(erature?)?\b.*|(?-i:T)\W{0,2} (?P<read>.+)")  # Gen5 names its read here: "T° 600"
MEASURE = named(r"measure|label|channel|read")
MAP = named(r"\W*(plate ?|sample )?(layout|map|setup)( definitions)?\W*|conc/dil|well id|samples?|content")
SAMPLE = named(r"sample([ _]?(name|id))?|name|content|conc/dil")
CQ = named(r"c[qtpт]|crt|c\([tq]\)|c[qt][ _]?(value|\(.{1,5}\))")  # StepOne's Ct has a Cyrillic letter
MEAN = named(r"mean|mittelwert")
COUNT = named(r"count")
SPOT = named(r"\d+;\d+")  # one of Tecan's several readings of a well
VALUE = named(r"value")
BOOKKEEPING = named(
    rf"{WELL.pattern}|{ROW.pattern}|{COLUMN.pattern}|{TEMPERATURE.pattern}|group|scan[xy]|flashes.*"
    r"|(well )?(index|number)|no\.?|#|st(d|andard)?\W*dev\w*|sd|%? ?cv\W*"
)

QPCR_LABELS = {
    "sample": named(r"sample([ _]?name)?|(well )?name"),
    "target": named(r"(target|detector|gene)([ _]?name)?"),
    "dye": named(r"fluor(ophore)?|reporter|dye"),
    "task": named(r"task|content|(well |sample )?type"),
    "quantity": named(r"(starting )?quantity( \(sq\))?|sq|qty"),
    "group": named(r"biological set name|biogroup name"),
    "omit": named(r"omit"),
}
"""What a qPCR export says of a well besides its Cq, under one name for all makers."""
