"""Questions about what is said."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpokenQuestion:
    """A question whose `script` reads naturally with any two of the choices in its slots.

    `{answer}` takes the right choice and `{decoy}` a wrong one, so spotting a keyword is not enough.
    """

    id: str
    skill: str
    script: str
    question: str
    choices: tuple[str, str, str, str]


SPOKEN_QUESTIONS = (
    SpokenQuestion(
        "soup",
        "detail",
        "Good evening! The soup today is {answer}, and we also have a very nice {decoy} tart.",
        "What kind of soup is served today?",
        ("tomato", "mushroom", "onion", "spinach"),
    ),
    SpokenQuestion(
        "keys",
        "detail",
        "I left your umbrella in the {decoy}, and you will find the spare keys in the {answer}.",
        "Where are the spare keys?",
        ("kitchen", "garage", "bedroom", "basement"),
    ),
    SpokenQuestion(
        "brother",
        "detail",
        "My brother works as a {answer} these days, and his wife has just become a {decoy}.",
        "What is the brother's job?",
        ("teacher", "dentist", "pilot", "farmer"),
    ),
    SpokenQuestion(
        "front-door",
        "detail",
        "Our house is easy to find. Look for the {decoy} fence and the {answer} front door.",
        "What colour is the front door?",
        ("green", "yellow", "blue", "purple"),
    ),
    SpokenQuestion(
        "cake",
        "detail",
        "The party is nearly organised. {answer} is baking the cake, and {decoy} is bringing the music.",
        "Who is baking the cake?",
        ("Alice", "David", "Maria", "Peter"),
    ),
    SpokenQuestion(
        "neighbour",
        "detail",
        "My new neighbour grew up in {decoy}, but she spends every summer in {answer} with her cousins.",
        "Where does the neighbour spend her summers?",
        ("Canada", "Portugal", "Japan", "Brazil"),
    ),
    SpokenQuestion(
        "lessons",
        "detail",
        "Our daughter is learning the {answer}, and our son plays the {decoy}, so the house is never quiet.",
        "Which instrument is the daughter learning?",
        ("piano", "violin", "trumpet", "guitar"),
    ),
    SpokenQuestion(
        "platform",
        "number",
        "The train to the airport leaves from platform {answer}, in about {decoy} minutes.",
        "Which platform does the airport train leave from?",
        ("11", "12", "14", "17"),
    ),
    SpokenQuestion(
        "tickets",
        "number",
        "Parking at the museum costs {decoy} dollars, and a ticket for the exhibition is {answer} dollars.",
        "How many dollars does a ticket cost?",
        ("12", "15", "20", "25"),
    ),
    SpokenQuestion(
        "oven",
        "number",
        "Bake the bread for {answer} minutes, then leave it to cool for {decoy} minutes before slicing.",
        "For how many minutes should the bread bake?",
        ("25", "35", "40", "45"),
    ),
    SpokenQuestion(
        "hotel",
        "number",
        "Welcome to the hotel. Your friends are in room {decoy}, and you are in room {answer}.",
        "Which room is the listener in?",
        ("21", "34", "47", "58"),
    ),
    SpokenQuestion(
        "farm",
        "number",
        "It is only a small farm. We keep {answer} goats on the hill and {decoy} chickens in the yard.",
        "How many goats does the farm keep?",
        ("12", "18", "24", "32"),
    ),
    SpokenQuestion(
        "forecast",
        "number",
        "It was {decoy} degrees on the coast today, and tomorrow we expect {answer} degrees.",
        "How many degrees are expected tomorrow?",
        ("16", "19", "23", "27"),
    ),
    SpokenQuestion(
        "homework",
        "number",
        "For homework, please read page {answer}. We will look at page {decoy} together next week.",
        "Which page is the homework?",
        ("36", "52", "74", "91"),
    ),
    SpokenQuestion(
        "meeting",
        "correction",
        "I know the invitation says {decoy}, but the meeting has been moved to {answer} morning.",
        "On which day will the meeting take place?",
        ("Monday", "Tuesday", "Thursday", "Friday"),
    ),
    SpokenQuestion(
        "drink",
        "correction",
        "Could I have some {decoy}, please? Actually, no, I have changed my mind. I will have {answer}.",
        "What does the speaker order in the end?",
        ("coffee", "lemonade", "water", "milk"),
    ),
    SpokenQuestion(
        "wedding",
        "correction",
        "The wedding is in {answer}, not in {decoy} as I told you. Sorry about the confusion.",
        "In which month is the wedding?",
        ("April", "June", "August", "October"),
    ),
    SpokenQuestion(
        "journey",
        "correction",
        "We had planned to travel by {decoy}, but it was too expensive, so we went by {answer} instead.",
        "How did they travel?",
        ("train", "bus", "ferry", "car"),
    ),
    SpokenQuestion(
        "parcel",
        "correction",
        "Please send the parcel to our office in {answer}. The address in {decoy} is out of date.",
        "Where should the parcel be sent?",
        ("London", "Boston", "Dublin", "Madrid"),
    ),
    SpokenQuestion(
        "garden",
        "correction",
        "At first I thought there was a {decoy} in the garden, but it turned out to be a {answer}.",
        "Which animal was in the garden?",
        ("fox", "rabbit", "cat", "squirrel"),
    ),
    SpokenQuestion(
        "exam",
        "correction",
        "Tomorrow's exam is {answer}, and I have spent the whole week studying {decoy} by mistake.",
        "What is the subject of tomorrow's exam?",
        ("history", "chemistry", "biology", "geography"),
    ),
    SpokenQuestion(
        "errands",
        "order",
        "I have a busy morning. First I am going to the {answer}, and after that to the {decoy}.",
        "Where is the speaker going first?",
        ("bank", "library", "market", "pharmacy"),
    ),
    SpokenQuestion(
        "stew",
        "order",
        "Start by frying the {decoy} in a little butter, and add the {answer} at the very end.",
        "What goes into the pan last?",
        ("carrots", "peppers", "beans", "potatoes"),
    ),
    SpokenQuestion(
        "race",
        "order",
        "What a finish! {decoy} led for most of the race, but {answer} crossed the line first.",
        "Who won the race?",
        ("Robert", "Daniel", "Michael", "Oliver"),
    ),
    SpokenQuestion(
        "tour",
        "order",
        "Our tour begins at the {answer}, follows the river for a mile, and ends at the {decoy}.",
        "Where does the tour start?",
        ("castle", "cathedral", "bridge", "palace"),
    ),
    SpokenQuestion(
        "languages",
        "order",
        "Before she ever learned {decoy}, my grandmother had spoken {answer} for many years.",
        "Which language did the grandmother speak first?",
        ("French", "German", "Spanish", "Italian"),
    ),
    SpokenQuestion(
        "camp",
        "order",
        "At camp today, the children will play {answer} before lunch and {decoy} in the afternoon.",
        "What will the children play first?",
        ("tennis", "football", "hockey", "baseball"),
    ),
    SpokenQuestion(
        "removal",
        "order",
        "The {decoy} is already in the van, so let's take a short break and carry the {answer} down next.",
        "What will be carried down next?",
        ("sofa", "table", "mirror", "desk"),
    ),
)
