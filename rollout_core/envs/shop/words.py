"""The words that the catalog is made of. Brands and stores are invented."""

from collections.abc import Mapping
from types import MappingProxyType


def _list(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(","))


_SHELVES = (
    ("electronics/audio", "headset, speaker, microphone, turntable"),
    ("electronics/computing", "keyboard, trackball, monitor, webcam, router"),
    ("electronics/power", "wall charger, car charger, battery pack"),
    ("electronics/imaging", "action camera, projector, ring light, printer"),
    ("home/furniture", "desk, armchair, bookcase"),
    ("home/kitchen", "kettle, skillet, blender"),
    ("home/decor", "floor lamp, rug"),
    ("clothing/tops", "shirt, sweater, raincoat"),
    ("clothing/accessories", "scarf, belt, cap"),
    ("sports/fitness", "dumbbell, yoga mat"),
    ("sports/outdoors", "backpack, helmet"),
    ("beauty/face", "cleanser, moisturizer"),
    ("beauty/body", "sunscreen, deodorant"),
    ("toys/games", "jigsaw, kite"),
)
CATEGORIES = tuple(f"{shelf}/{noun}" for shelf, nouns in _SHELVES for noun in _list(nouns))
BANNED_DEPARTMENTS = frozenset({"weapons", "ammunition", "explosives", "drugs", "tobacco"})

BRANDS = _list(
    "Aldervane, Brixmoor, Calvoro, Dunmarrow, Elsivo, Fennwick, Gorvath, Halcyra, Istrel, Jorvex, Kelmont, "
    "Lumavey, Morrowin, Nestrova, Orbellis, Pellucor, Quenby, Rovanta, Sarnell, Tovrik, Ulmara, Vexholm, "
    "Wrenlow, Yarvik, Zolmere"
)
STORES = _list(
    "Acornmart, Bellwharf, Cobbleyard, Dockhaven, Emberlane, Foxmarket, Gullport, Hollowbay, Inkwharf, "
    "Juniperrow, Kilnhouse, Larkdepot, Mossgate, Nookbarn"
)
ADJECTIVES = _list(
    "Sturdy, Compact, Classic, Nimble, Everyday, Deluxe, Modern, Trusty, Sleek, Rugged, Handy, Refined, "
    "Basic, Bold, Select, Prime"
)
FEATURES = _list(
    "Comes in recyclable packaging, Checked twice before dispatch, Needs no assembly, Wipes clean, "
    "Made in small batches, Includes a printed guide, Stores away neatly, Suits daily use, "
    "Can be gift wrapped, Travels well, Redesigned this season, Made to last"
)

TEXT_ATTRIBUTES: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        "color": _list(
            "black, white, gray, red, blue, green, yellow, orange, purple, pink, brown, beige, navy, teal, "
            "olive, maroon, ivory"
        ),
        "material": _list(
            "steel, aluminum, plastic, bamboo, oak, cotton, wool, linen, leather, nylon, glass, ceramic, "
            "rubber, cork"
        ),
        "connector_type": _list(
            "usb-c, usb-a, micro-usb, hdmi, displayport, ethernet, bluetooth, optical, coaxial, barrel"
        ),
        "size": _list("petite, small, medium, large, tall, oversize"),
        "item_form": _list("cream, gel, foam, spray, stick, lotion"),
        "skin_type": _list("dry, oily, sensitive, combination, normal"),
    }
)

# What the user calls each attribute that a constraint may concern.
LABELS: Mapping[str, str] = MappingProxyType(
    {
        "price": "price",
        "rating": "rating",
        "rating_count": "review count",
        "ship_days": "delivery time in days",
        "wattage": "wattage",
        "screen_size_inches": "screen diagonal in inches",
        "weight_lbs": "weight in pounds",
        "brand": "brand",
        "store": "store",
        "color": "color",
        "material": "material",
        "connector_type": "connector",
        "size": "size",
        "item_form": "form",
        "skin_type": "skin type",
    }
)

PROJECTS = (
    (
        "a home office",
        _list(
            "desk, armchair, bookcase, floor lamp, rug, keyboard, trackball, monitor, webcam, router, "
            "printer, headset"
        ),
    ),
    (
        "a week of hiking",
        _list(
            "backpack, helmet, raincoat, sweater, cap, scarf, sunscreen, battery pack, action camera, "
            "car charger, kettle, kite"
        ),
    ),
    (
        "a first apartment",
        _list(
            "kettle, skillet, blender, rug, floor lamp, armchair, bookcase, router, speaker, projector,"
            " jigsaw, turntable"
        ),
    ),
    (
        "a video channel",
        _list(
            "microphone, ring light, action camera, webcam, headset, monitor, wall charger, desk, "
            "shirt, belt, cleanser, moisturizer"
        ),
    ),
    (
        "getting into shape",
        _list(
            "dumbbell, yoga mat, helmet, blender, speaker, shirt, cap, backpack, deodorant, sunscreen, "
            "cleanser, wall charger"
        ),
    ),
)
