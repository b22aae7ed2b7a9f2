# Model-written cases, which scripts/fit-judges composes into short traces for training. They are
# never scored. Real labelled traces have few plain corrections, and none of two or three paragraphs.
#
# `correction` contradicts `wrong`. `agreement`, `recheck` and `doubt` follow `right` and do not
# contradict it. `recheck` and `answer` depend on `right`, and not on `agreement`.
- question: What is 17 times 6?
  setup: I can split 17 into 10 and 7, and multiply each part by 6.
  wrong: That gives 60 + 48 = 108.
  correction: Wait, that's wrong. 7 times 6 is 42, not 48, so the product is 102.
  right: That gives 60 + 42 = 102.
  agreement: Wait, let me double-check that. 102 / 6 = 17. Yes, that's correct.
  recheck: As another check, 20 * 6 - 3 * 6 = 120 - 18 = 102, the same result.
  doubt: Wait, is that right? Let me look at the multiplication again.
  answer: So the answer is 102.
- question: Solve 3y - 4 = 11.
  setup: Adding 4 to both sides gives 3y = 15.
  wrong: So y = 6.
  correction: No, that is a mistake. 15/3 is 5, so y = 5.
  right: So y = 5.
  agreement: "Wait, let me verify: 3*5 - 4 = 11. That matches."
  recheck: I can also see that y = 4 gives 8 and y = 6 gives 14, so y = 5 is consistent.
  doubt: Hmm, I'm not sure about this. Maybe I should check it.
  answer: Therefore, y = 5.
- question: What is the area of a circle of radius 3?
  setup: First, recall how the area of a circle depends on its radius r.
  wrong: The area is 2πr = 6π.
  correction: Hold on, 2πr is the circumference, not the area. I made an error; it should be πr² = 9π.
  right: The area is πr² = 9π.
  agreement: Hold on, did I use the right formula? The area is πr², and 3² = 9, so 9π is right.
  recheck: Let me also estimate it. The enclosing square has area 36, and 9π is about 28, which makes sense.
  doubt: But wait, let me make sure that 3 is the radius.
  answer: The final answer is 9π.
- question: Which city is the capital of Australia?
  setup: I need to recall where the Australian parliament sits.
  wrong: The capital is Sydney, the largest city.
  correction: Actually, that's not correct. Sydney is the largest city, but the capital is Canberra.
  right: The capital is Canberra.
  agreement: Actually, let me think again. Parliament House is in Canberra, so yes, Canberra it is.
  recheck: The Australian Capital Territory also surrounds Canberra, which confirms it.
  doubt: Wait, could I be misremembering? Let me think about it some more.
  answer: So my answer is Canberra.
- question: Differentiate x^3 + 2x.
  setup: Let's apply the power rule to each term of x^3 + 2x.
  wrong: The derivative is 3x^2 + 2x.
  correction: Oops, the derivative of 2x is 2, not 2x. So it should be 3x^2 + 2.
  right: The derivative is 3x^2 + 2.
  agreement: But wait, let me check for a mistake. Integrating 3x^2 + 2 gives x^3 + 2x. No mistake there.
  recheck: Numerically, the slope at x = 1 is about 5.0, and 3x^2 + 2 = 5 there. Good.
  doubt: Hmm, wait. Let me go over the second term once more.
  answer: Thus the derivative is 3x^2 + 2.
- question: A train covers 150 km in 2.5 hours. What is its speed?
  setup: Speed is distance divided by time, so I need 150 / 2.5.
  wrong: 150 / 2.5 = 75, so the speed is 75 km/h.
  correction: But 75 * 2.5 = 187.5, which doesn't match 150. So 75 is incorrect, and the speed is 60 km/h.
  right: 150 / 2.5 = 60, so the speed is 60 km/h.
  agreement: But let me confirm. 60 * 2.5 = 150, which matches the distance.
  recheck: Alternatively, 150 km in 150 minutes is 1 km a minute, which is again 60 km/h.
  doubt: Wait, I should be careful with the units here.
  answer: The speed is 60 km/h.
- question: Is 91 prime?
  setup: I have to test the primes up to the square root of 91.
  wrong: None of them divides 91, so 91 is prime.
  correction: Wait, no. 7 * 13 = 91, so I was wrong and 91 is not prime.
  right: 7 divides 91, so 91 is composite.
  agreement: Wait, 7 * 13 = 91. Indeed, 7 divides it.
  recheck: Also, 91 = 100 - 9 = (10 - 3)(10 + 3), which confirms that it is composite.
  doubt: Wait, does 7 really divide 91? I'm a bit unsure.
  answer: Hence 91 is composite.
- question: How many ways are there to choose 2 of 5 people?
  setup: We need to count the pairs among 5 people.
  wrong: There are 5 * 4 = 20 ways.
  correction: That can't be right, because it counts each pair twice. The count should be 10.
  right: There are 5 * 4 / 2 = 10 ways.
  agreement: Hmm, is that right? Listing them gives 4 + 3 + 2 + 1 = 10. Okay, that checks out.
  recheck: Another way to verify is Pascal's triangle, whose row 1, 5, 10 agrees.
  doubt: Hmm, but maybe order matters here? Let me reread the question.
  answer: So there are 10 ways.
- question: What is the molar mass of water?
  setup: Water is H2O, with hydrogen at 1 g/mol and oxygen at 16 g/mol.
  wrong: The molar mass is 1 + 16 = 17 g/mol.
  correction: I forgot the second hydrogen atom, so 17 is wrong. It is 2 + 16 = 18 g/mol.
  right: The molar mass is 2 + 16 = 18 g/mol.
  agreement: Wait, did I forget anything? Two hydrogens and one oxygen make 18 g/mol. Nothing is wrong.
  recheck: A litre of water holds about 55.5 mol, and 1000 / 18 = 55.5, as expected.
  doubt: Wait, perhaps they want more decimal places.
  answer: The answer is 18 g/mol.
- question: Expand (a + 3)^2.
  setup: Let me multiply (a + 3) by itself.
  wrong: |-
    \[ (a + 3)^2 = a^2 + 9 \]
  correction: "Wait, this is incorrect: the cross term is missing. It should be \\( a^2 + 6a + 9 \\)."
  right: |-
    \[ (a + 3)^2 = a^2 + 6a + 9 \]
  agreement: "Wait, let me test a = 1: the left side is 16, and 1 + 6 + 9 = 16. Correct."
  recheck: With a = -3, \( a^2 + 6a + 9 \) is 0, so that works too.
  doubt: Let me reconsider whether I expanded that correctly.
  answer: So the expansion is \( a^2 + 6a + 9 \).
- question: A shirt costs $40 and is 25% off. What is the price?
  setup: The discount is 25% of 40, which is 10 dollars.
  wrong: Then the price is 40 + 10 = 50 dollars.
  correction: Hmm, that doesn't make sense. A discount lowers the price, so it is 40 - 10 = 30 dollars.
  right: Then the price is 40 - 10 = 30 dollars.
  agreement: Hmm, let me see. 75% of 40 is 30 as well, so that makes sense.
  recheck: Going backwards, 30 / 0.75 = 40, the original price. Good.
  doubt: Hmm, 30 dollars. That seems a little low, so let me think.
  answer: The price is 30 dollars.
- question: What does len(range(2, 10, 3)) return in Python?
  setup: The range starts at 2 and goes up in steps of 3, stopping before 10.
  wrong: Its values are 2, 5, 8 and 11, so the length is 4.
  correction: Scratch that. 11 is past the end, so the length is 3, not 4.
  right: Its values are 2, 5 and 8, so the length is 3.
  agreement: Wait, what about 11? It is past the end, so the length 3 stands.
  recheck: The formula ceil((10 - 2) / 3) gives 3, the same value.
  doubt: Wait, let me think about whether the end is included.
  answer: It returns 3.
- question: What is the probability of two heads in two fair tosses?
  setup: Each toss is heads with probability 1/2, and the tosses are independent.
  wrong: So the probability is 1/2 + 1/2 = 1.
  correction: But that's impossible, since tails can come up. I should multiply rather than add, which gives 1/4.
  right: So the probability is 1/2 * 1/2 = 1/4.
  agreement: But wait, let me list the outcomes, HH, HT, TH and TT. One in four, so 1/4 is correct.
  recheck: To be safe, the chance of at least one tail is 3/4, and 1 - 3/4 = 1/4. Consistent.
  doubt: But wait, am I sure that the tosses are independent?
  answer: Therefore the probability is 1/4.
- question: A 2 kg mass accelerates at 3 m/s². What is the force?
  setup: Newton's second law relates the force, the mass and the acceleration.
  wrong: F = m / a = 2 / 3 N.
  correction: Wait a minute, I mixed up the formula. It is F = m * a, so F = 6 N.
  right: F = m * a = 2 * 3 = 6 N.
  agreement: Wait a minute, let me check the units. kg times m/s² is N, so 6 N is fine.
  recheck: Checking in reverse, 6 N on 2 kg gives 3 m/s², which matches.
  doubt: Wait a minute, I wonder if friction plays a part.
  answer: The force is 6 N.
- question: Find the sum of the integers from 1 to 20.
  setup: The sum of the first n integers is n(n + 1)/2, and here n = 20.
  wrong: Plugging in, 20 * 19 / 2 = 190.
  correction: "Correction: n + 1 is 21, not 19. The sum is 20 * 21 / 2 = 210."
  right: Plugging in, 20 * 21 / 2 = 210.
  agreement: Let me make sure I didn't make an error. Ten pairs of 21 make 210. Yep.
  recheck: Let me check once more. The mean is 10.5, and 10.5 * 20 = 210. Same answer.
  doubt: I hope I haven't made a mistake. Let me go through it again.
  answer: The sum is 210.
- question: Solve x^2 = 5x.
  setup: We need all the values of x with x^2 = 5x.
  wrong: Dividing by x, the only solution is x = 5.
  correction: However, dividing by x is invalid when x = 0. I overlooked that, so 5 is not the only solution.
  right: Factoring gives x(x - 5) = 0, so x = 0 or x = 5.
  agreement: However, I should verify both. 0 = 0 and 25 = 25, so both are right.
  recheck: A quadratic has at most two roots, so x = 0 and x = 5 are all of them. Good.
  doubt: However, I'm not entirely sure that those are all of them.
  answer: The solutions are 0 and 5.
- question: How many minutes are there in 3.5 hours?
  setup: An hour has 60 minutes.
  wrong: So 3.5 hours is 180 + 50 = 230 minutes.
  correction: Oh wait, half an hour is 30 minutes, not 50. That makes 210 minutes.
  right: So 3.5 hours is 180 + 30 = 210 minutes.
  agreement: Oh wait, I can simply multiply. 3.5 * 60 = 210. Yes.
  recheck: Seven half hours of 30 minutes are 210 minutes too, so it holds.
  doubt: Oh wait, let me read the question again.
  answer: There are 210 minutes.
- question: Ann is older than Bo, and Bo is older than Cy. Who is the youngest?
  setup: Let me put the three of them in order of age.
  wrong: Bo is younger than Ann, so Bo is the youngest.
  correction: This contradicts the fact that Bo is older than Cy. So that conclusion is false, and Cy is the youngest.
  right: The order is Ann, Bo, Cy, so Cy is the youngest.
  agreement: Wait, is there any contradiction? Cy is below Bo, who is below Ann. There is no contradiction.
  recheck: With ages of 30, 20 and 10, both statements hold and Cy is the youngest.
  doubt: Wait, this is a bit confusing. Let me think.
  answer: So Cy is the youngest.
- question: Find the hypotenuse of a right triangle with legs 5 and 12.
  setup: By the Pythagorean theorem, c^2 = 5^2 + 12^2.
  wrong: So c^2 = 25 + 124 = 149, and c is about 12.2.
  correction: Let me recheck that. 12^2 is 144, so I miscalculated. Then c^2 = 169 and c = 13.
  right: So c^2 = 25 + 144 = 169, and c = 13.
  agreement: Let me recheck that. 12^2 is 144 and 13^2 is 169, so I calculated it correctly.
  recheck: Also, 5, 12, 13 is a known triple, which confirms c = 13.
  doubt: Let me recheck that, just in case I miscalculated.
  answer: The hypotenuse is 13.
- question: What is 2^10 mod 7?
  setup: The powers of 2 modulo 7 repeat as 2, 4, 1, with period 3.
  wrong: Since 10 = 3*3 + 1, the remainder is 1.
  correction: Wait, that isn't right. An exponent of 1 gives 2, so the remainder is 2.
  right: Since 10 = 3*3 + 1, the remainder is 2.
  agreement: Wait, 1024 = 7*146 + 2. Right, the remainder is 2.
  recheck: By Fermat, 2^6 is 1, and 2^4 = 16 leaves 2. That agrees with the remainder 2.
  doubt: Wait, wait. Let me think about the period again.
  answer: So 2^10 mod 7 = 2.
- question: Should a town close its library to save money?
  setup: The question turns on how much the library is used.
  wrong: Everything is online now, so nobody needs the library.
  correction: No, that's not true. Many residents have no connection at home and depend on the library.
  right: Many residents have no connection at home, so they need the library.
  agreement: Yes, that seems right. Job seekers and pupils use the library's computers every day.
  recheck: The count of visits to the library also confirms that residents need it.
  doubt: Hmm, I wonder how many residents that really is.
  answer: So the town should keep its library.
- question: Convert 25 degrees Celsius to Fahrenheit.
  setup: The conversion is F = 9C/5 + 32.
  wrong: With C = 25, F = 45 - 32 = 13.
  correction: There is a sign error here. The 32 must be added, so F = 77.
  right: With C = 25, F = 45 + 32 = 77.
  agreement: Could there be a sign error? (77 - 32) * 5/9 = 25, so there isn't any error.
  recheck: Room temperature is about 70 F, so 77 makes sense.
  doubt: Could there be a sign error? I need to check whether that is correct.
  answer: It is 77 degrees Fahrenheit.
- question: Add 1/2 and 1/3.
  setup: I need to add the fractions 1/2 and 1/3.
  wrong: 1/2 + 1/3 = 2/5.
  correction: "Wait, that's not right: 2/5 is less than 1/2. With a common denominator, the sum is 5/6."
  right: 1/2 + 1/3 = 3/6 + 2/6 = 5/6.
  agreement: "Wait, in decimals: 0.5 + 0.333 = 0.833, and that is 5/6. So that's right."
  recheck: And 5/6 - 1/3 = 1/2, as expected.
  doubt: Wait, maybe 5/6 can be simplified?
  answer: The sum is 5/6.
- question: Tom has 12 apples, gives away a third and buys 5. How many has he now?
  setup: A third of 12 is 4, so Tom gives away 4 apples.
  wrong: He has 4 + 5 = 9 apples.
  correction: Wait, I misread it. He keeps 8, not 4, so he has 13 apples.
  right: He has 8 + 5 = 13 apples.
  agreement: Wait, let me reread it. He keeps 8 and buys 5, so he has 13 apples, as before.
  recheck: The net change is 5 - 4 = 1, and 12 + 1 = 13. That matches.
  doubt: Wait, does he buy them before or after giving some away?
  answer: Tom has 13 apples.
