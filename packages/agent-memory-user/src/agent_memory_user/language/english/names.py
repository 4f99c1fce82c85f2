"""Well-known names of places and of people, in English.

"I moved to Oslo" and "I moved to Supabase" have one form, and so do "I'm Tom" and "I'm Tired".
Such a sentence counts only with a name from here. Names with a second meaning are left out.
"""

from ..text import any_of

KNOWN_PLACE = any_of(r"""
    (?:the_)?(?:usa?|uk|uae|states|united_(?:states|kingdom)|netherlands|philippines|bay_area)
    argentina australia austria bangladesh belgium brazil bulgaria canada chile china colombia
    costa_rica croatia cyprus czechia denmark egypt england estonia ethiopia finland france germany
    ghana greece hungary iceland india indonesia iran ireland israel italy japan kenya latvia
    (?:south_)?korea lithuania luxembourg malaysia malta mexico(?:_city)? morocco nepal new_zealand
    nigeria norway pakistan peru poland portugal qatar romania russia saudi_arabia scotland serbia
    singapore slovakia slovenia south_africa spain sri_lanka sweden switzerland taiwan thailand
    turkey ukraine uruguay vietnam wales
    alabama alaska arizona california colorado connecticut florida georgia hawaii idaho illinois
    indiana iowa kansas(?:_city)? kentucky louisiana maine maryland massachusetts michigan minnesota
    missouri montana nevada new_(?:jersey|mexico|orleans|york(?:_city)?) (?:north|south)_carolina
    ohio oklahoma oregon pennsylvania tennessee texas utah vermont virginia washington wisconsin
    atlanta austin baltimore boston brooklyn calgary chicago cleveland dallas denver detroit
    edmonton honolulu houston la las_vegas los_angeles miami minneapolis montr[eé]al nashville nyc
    oakland orlando ottawa philadelphia pittsburgh portland raleigh sacramento salt_lake_city
    san_(?:antonio|diego|francisco|jose) seattle sf st\.?_louis tampa toronto vancouver
    bogot[aá] buenos_aires guadalajara lima medell[ií]n montevideo quito rio(?:_de_janeiro)?
    santiago s[aã]o_paulo
    aberdeen belfast birmingham brighton bristol cambridge cardiff cork dublin edinburgh galway
    glasgow leeds leicester liverpool london manchester newcastle nottingham oxford sheffield york
    aarhus amsterdam antwerp athens barcelona basel belgrade bergen berlin bern bilbao bologna
    bonn bordeaux braga bratislava bremen brno brussels bucharest budapest cologne copenhagen
    dresden d[uü]sseldorf eindhoven florence frankfurt gda[nń]sk geneva ghent gothenburg graz
    the_hague hamburg hanover helsinki innsbruck istanbul krak[oó]w kyiv lausanne leipzig lille
    linz lisbon ljubljana lyon madrid m[aá]laga malm[oö] marseille milan moscow munich nantes naples
    oslo paris porto prague reykjav[ií]k riga rome rotterdam salzburg seville sofia stockholm
    strasbourg stuttgart tallinn toulouse troms[oø] trondheim turin utrecht valencia venice vienna
    vilnius warsaw wroc[lł]aw zagreb z[uü]rich
    abu_dhabi accra addis_ababa ankara cairo cape_town casablanca doha dubai jerusalem johannesburg
    lagos nairobi riyadh tehran tel_aviv
    bali bangalore bangkok beijing bengaluru busan chengdu chennai (?:new_)?delhi dhaka guangzhou
    hangzhou hanoi ho_chi_minh_city hong_kong hyderabad jakarta karachi kolkata kuala_lumpur kyoto
    lahore manila mumbai osaka pune seoul shanghai shenzhen taipei tokyo
    adelaide auckland brisbane canberra melbourne perth sydney wellington""")

GIVEN_NAME = any_of("""
    aaron adam ahmed aisha alan alex alexander ali alice amanda amelia amir amy ana andrea andrew
    andy angela ann anna anne anthony antonio arjun ben beth bob brian carla carlos carmen carol
    caroline catherine charles charlie charlotte chen chloe chris claire clara dan dana daniel dave
    david diana diego elena elizabeth ella emily emma eric erin ethan eva fatima felix fiona george
    greg hana hannah hans harry hassan helen henry hugo ian ingrid isabel ivan jack jacob jake james
    jamie jane jason javier jeff jen jennifer jenny jess jessica jim jo joe john jonas jorge jos[eé]
    josh juan julia julie karen kate katie ken kenji kevin kim kwame lars laura lauren lena leo liam
    linda lisa liz lucas lucy luis luke marco maria marie mark marta martin mary mateo matt matthew
    maya megan mei mia michael michelle miguel mike mohammed mona nadia natalie nick nicole nina
    noah nora olga oliver olivia omar oscar pablo patrick paul pedro peter phil pierre priya rachel
    rahul raj ravi rebecca richard rob robert rosa ruth ryan sam samantha sara sarah scott sean
    simon sofia sophia sophie stefan stephen steve susan thomas tim tina tom tony wei william yuki
    yusuf zoe""")
