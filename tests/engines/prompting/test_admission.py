import asyncio

from rg_local.engines.prompting.admission import CacheBudget


def test_work_is_admitted_in_turn_and_never_beyond_the_cache():
    sizes, started, held, peaks = [40, 40, 500, 10, 30, 30], [], [], []

    async def work(budget, number):
        async with budget.reserved(sizes[number]):
            started.append(number)
            held.append(sizes[number])
            peaks.append(sum(held))
            await asyncio.sleep(0.001)
            held.remove(sizes[number])

    async def all_work():
        budget = CacheBudget(100)
        await asyncio.gather(*(work(budget, number) for number in range(len(sizes))))

    asyncio.run(all_work())
    assert started == list(range(len(sizes)))
    assert peaks == [40, 80, 500, 10, 40, 70]
