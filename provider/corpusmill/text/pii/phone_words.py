"""The words that announce a phone number, and the countries whose numbers a language's texts hold."""

_REGIONS = (
    "af:ZA ar:EG,SA,AE,MA,DZ,IQ,JO,KW,QA,LB,TN az:AZ be:BY bg:BG bn:BD,IN bs:BA ca:ES cs:CZ da:DK de:DE,AT,CH el:GR,CY "
    "en:US,GB,AU,IN,IE,NZ,ZA,NG,PH,SG,KE,PK es:ES,MX,AR,CO,CL,PE,VE,US et:EE eu:ES fa:IR,AF fi:FI fr:FR,BE,CH,CA,MA "
    "gl:ES gu:IN he:IL hi:IN hr:HR hu:HU hy:AM id:ID is:IS it:IT,CH ja:JP ka:GE kk:KZ km:KH kn:IN ko:KR lt:LT lv:LV "
    "mk:MK ml:IN mr:IN ms:MY,ID my:MM nb:NO ne:NP nl:NL,BE nn:NO no:NO pa:IN pl:PL pt:BR,PT ro:RO,MD ru:RU,KZ,BY,UA "
    "si:LK sk:SK sl:SI sq:AL sr:RS sv:SE,FI sw:KE,TZ ta:IN,LK te:IN th:TH tl:PH tr:TR uk:UA ur:PK,IN uz:UZ vi:VN "
    "zh:CN,TW,HK,SG"
)
REGIONS = {entry[:2]: tuple(entry[3:].split(",")) for entry in _REGIONS.split()}

# These mean a telephone and nothing else. They are matched as whole words, and in any case.
_TELEPHONES = (
    r"(?:tele|cell|smart)?phones?|t[eé]l|t[eé]l[eéė](?:f|ph)o\w*|teléfono\w*|tlf|tfno|(?:tele)?fax\w?|whatsapp|viber"
    r"|hotline|helpline|landline|m[oó]vil|m[oò]bil(?:telefon\w*|n\w+|ni)?|celular\w{0,2}|cellulai?re|telem[oó]vel|handy(?:nummer)?"
    r"|rufnummer|durchwahl|festnetz|natel|gsm|fone|fon|puhelin\w*|puh|kom[oó]rk\w+|telepon|ponsel|simu|sími\w*"
    r"|zap|freecall|toll.?free|điện thoại|sđt|đt|di động"
)
_TELEPHONES_IN_OTHER_SCRIPTS = (
    r"\bтел\b|\bмоб\b|телефон|мобильн|мобільн|сотов|ватсап|горячая линия|гаряча лінія"
    r"|факс|τηλ|κινητ|電話|电话|手机|手機|传真|傳真|热线|携帯|전화|휴대폰|핸드폰|연락처"
    r"|هاتف|جوال|موبايل|موبایل|تلفن|تليفون|فون|טלפון|נייד|फ़?ोन|फ़ोन|हेल्पलाइन|मोबाइल|मोबाईल|दूरभाष|ফোন|মোবাইল|தொலைபேசி|கைபேசி|ఫోన్"
    r"|โทร|มือถือ|ტელეფონ|հեռախոս"
)
# These are cues only as labels, with the number right behind: "Cell: 555 0143", but not "each cell received 100 200".
LABELS = r"mobile|mob|cell|cel|portable|ph|hp|cellular|sms|call|dial|ring|text"
# And these only in a signature, where a colon and a full number follow.
PLACES = "desk|office|direct|work|home|contact|[tmpf]"
# Someone is phoned, or cannot be, at the number that follows.
PHRASES = (
    r"(?:call|calling|ring|dial|text|texting|reach|reached|reachable|contact|contacted|answer|answering|messag\w+"
    r"|texts|calls|sms|voicemail)(?: \w+){0,3} (?:at|on)|(?:messages?|sms|texts?|calls|otp)(?: \w+)? (?:to|from)"
    r"|(?:call|text|ring|hit) (?:me|us|him|her|them)(?: up)?|(?:my|your|his|her|our|their) (?:new |old |own )?number"
    r"|(?:my|your|his|her|our|their) (?:\w+ )?(?:cell|mobile)|(?:contact|office|home|work|direct) (?:number|line)"
    r"|(?:messages?|sms|texts?|calls?|code|otp) (?:on|to|at) (?:my|your|his|her)(?: \w+)?"
)
# These make a number likely if it is also one that a country of the text's language has assigned.
_VERBS = (
    r"call(?:s|ed|ing)?|dial(?:l?ed|l?ing)?|ring(?:e|er|a)?|reach(?:able)?|contact\w*|contat\w+|kontakt\w*|[ei]nquir\w+"
    r"|ll[aá]m\w+|comun[ií][cq]\w+|escr[ií]b[ea]\w+|informes|reserv\w+|truq\w+|truca\w*|chiam\w+|recapito|prenot\w+"
    r"|lig(?:ue|ar|a)\w*|marcaç\w+|informações|appel\w+|compose[rz]|joi(?:ndre|gnable)|renseignements?|anruf\w*|ruf\w*"
    r"|erreich(?:en|bar|st)|melden|bel|bellen|bereik\w+|\w*dzwo\w+|zapisy|\w*volej\w*|\w*volaj\w*|\w*zovi\w*|hív\w+"
    r"|érdeklőd\w+|sun(?:ă|ați|a)|ara(?:yın|yabilir\w*)?|ulaş\w+|iletişim|soit\w+|skambin\w+|\w*zvani\w+|helista\w*"
    r"|når (?:meg|oss)|hubungi|gọi|liên hệ|tawag\w*|piga"
)
_VERBS_IN_OTHER_SCRIPTS = (
    r"звон|дзвон|обад|связат|свяж|контакт|καλέσ|πληροφορίες|致电|致電|联系|聯絡|聯繫|咨询|拨打|撥打|連絡|問い?合|연락|문의"
    r"|اتصل|اتصال|تواصل|استفسار|تماس|התקשר|संपर्क|कॉल|যোগাযোগ|தொடர்பு|ติดต่อ|สอบถาม"
)
_NOUNS = (
    r"mobile|cell|portable|line|n[uú]m[eé]r(?:os?|u|em|ze|oon|osta)?|number|nummer\w*|nomor|numar(?:ul|a\w*)|număr\w*"
    r"|číslo|čísle|szám\w*|broj\w*|števil\w+|số|cep|hp"
)
_NOUNS_IN_OTHER_SCRIPTS = "номер|αριθμ|号码|號碼|番号|번호|رقم|شماره|نمبر|מספר|नंबर|नम्बर|নম্বর|নাম্বার|எண்|เบอร์"
# Numbers of orders, invoices, accounts and the like, and counts.
OTHER_NUMBERS = (
    r"(?<![a-z])(?:pmid|doi|ean|vat|iban|patent|id|isin|order|invoice|account|serial|part|model|tracking|case|policy"
    r"|ticket|version|pages?|pp|reference|confirmation|student|company|member|commande|factur[ae]|fattura|ordine|pedido"
    r"|cliente?|imei|sire[nt]|regon|krs|nip|processo|účtu|number of|n[uú]mero de (?!cont|móv"
    r"|port)\w+)(?![a-z])|(?<![a-z])(?:bestell|rechnung|auftrag|kunden(?:n|-n)"
    r"|konto|artikel|zamówie|faktur|objednáv|sipariş)|заказ|сч[её]т|договор|замовлен|订单|訂單|发票|注文|주문"
)
# In these, the verb may come after the number.
VERB_COMES_LAST = frozenset(("ja", "ko", "hi", "bn", "mr", "ne", "ur", "fa", "tr", "ta", "te", "de", "nl", "hu"))


def whole_words(pattern: str) -> str:
    return rf"(?<![a-zà-ž])(?:{pattern})(?![a-zà-ž])"


TELEPHONES = f"{whole_words(_TELEPHONES)}|{_TELEPHONES_IN_OTHER_SCRIPTS}"
VERBS = f"{whole_words(_VERBS)}|{_VERBS_IN_OTHER_SCRIPTS}"
NOUNS = f"{whole_words(_NOUNS)}|{_NOUNS_IN_OTHER_SCRIPTS}"
LABELS_AFTER = "fax|mobile|office|cell|phone|home|work"
