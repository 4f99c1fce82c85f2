"""Everyday words that stand for each other: who asks about "my mother" may have said "mom"."""

from agent_memory.search import terms

_GROUPS = """
    child kid son daughter, mother mom mum, father dad, grandmother grandma granny,
    grandfather grandpa, partner spouse wife husband girlfriend boyfriend, sibling brother sister,
    friend buddy pal, colleague coworker, boss manager, doctor physician gp, family fam,
    dog puppy pup, cat kitten, car vehicle, bike bicycle, home house apartment,
    job work career, school college university, class course lesson, exam test,
    trip travel visit vacation holiday journey, movie film, book novel, photo picture pic,
    music song band concert, food meal dish recipe, exercise workout gym fitness,
    competition contest tournament, marry wedding marriage, sick ill illness,
    medicine medication pill, allergy allergic, buy purchase, cost price, start begin,
    finish complete, love enjoy favorite favourite, recommend suggest advise advice,
    decide decision choose pick, problem issue trouble,
    妈妈 母亲 我妈, 爸爸 父亲 我爸, 妻子 老婆 太太, 丈夫 老公, 孩子 小孩 儿子 女儿, 老板 上司 领导,
    医生 大夫, 旅行 旅游, 锻炼 运动 健身, 推荐 建议
"""


def _by_term() -> dict[str, list[str]]:
    # The last term of a Chinese word of two characters is the pair.
    groups = ({terms(word)[-1] for word in group.split()} for group in _GROUPS.split(","))
    return {term: sorted(group - {term}) for group in groups for term in group}


SYNONYMS = _by_term()
