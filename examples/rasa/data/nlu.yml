version: "3.1"

nlu:
  - intent: greet
    examples: |
      - hello
      - hi
      - hi there
      - hey
      - good morning
      - good afternoon
      - hello there
      - hey, how are you
      - morning
      - hiya
  - intent: order_coffee
    examples: |
      - a coffee please
      - I'd like a coffee
      - can I order a latte
      - one cappuccino please
      - make me an espresso
      - I want to order a coffee
      - could I have a flat white
      - get me a black coffee
      - I'll take a latte
      - an espresso to go
  - intent: faq/hours
    examples: |
      - when are you open
      - what time do you open
      - what time do you close
      - what are your opening hours
      - are you open on Sunday
      - how late are you open
      - are you open now
      - when do you close today
      - are you open early
      - tell me your hours
  - intent: faq/payment
    examples: |
      - can I pay by card
      - do you take cash
      - how can I pay
      - do you accept credit cards
      - can I pay with my phone
      - is it cash only
      - which cards do you take
      - do you take contactless payments
      - what payment methods are there
      - can I use a debit card
  - intent: out_of_scope
    examples: |
      - what's the weather like
      - will it rain tomorrow
      - tell me a joke
      - who won the football
      - book me a taxi
